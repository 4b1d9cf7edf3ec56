#include "os/runtime_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "os/digest.hpp"
#include "os/socket.hpp"

namespace perdix::os {
namespace {

constexpr std::string_view kPrefix = "run-";

/// Of the folder, or of the nearest one above it that exists.
struct stat nearest_status(Path folder) {
  struct stat status{};
  while (stat(folder.c_str(), &status) != 0 && folder.has_relative_path()) folder = folder.parent_path();
  return status;
}

bool is_there(const Path& path) { return access(path.c_str(), F_OK) == 0; }

bool is_own_alone(const Path& folder) {
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/// Throws unless it has both sockets and locks. Those who share one must share the other, and the notes too.
void require_usable(const Path& folder) {
  const Path proof = folder / "usable";
  if (!is_there(proof)) {
    make_private_directory(folder);
    const Path trial = folder / ("trial-" + std::to_string(std::random_device()()));
    listen_at(trial);
    unlink(trial.c_str());
  }
  try_lock(proof);
}

Path real_path(const Path& path) {
  std::error_code unreadable;
  const Path real = std::filesystem::weakly_canonical(path, unreadable);
  return unreadable ? path : real;
}

}  // namespace

std::string boot_id() {
  std::string id;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), id);
  return id;
}

RuntimeFolder RuntimeFolder::in(const Path& host_folder) {
  const std::string name =
      std::string(kPrefix) + digest(boot_id() + std::to_string(nearest_status(host_folder).st_dev));
  RuntimeFolder folder = at(host_folder / name);
  // Not XDG_RUNTIME_DIR: it differs between ways of logging in, and on cluster nodes often does not exist.
  folder.spare_ = Path("/tmp/perdix-" + std::to_string(geteuid())) / digest((real_path(host_folder) / name).native());
  return folder;
}

RuntimeFolder RuntimeFolder::at(Path folder) {
  RuntimeFolder runtime;
  runtime.path_ = std::move(folder);
  return runtime;
}

std::vector<std::string> RuntimeFolder::identities() const {
  std::vector<std::string> identities;
  const std::string name = real_path(path_).filename();
  // By the folder above, which lasts when a cleaner has taken this one.
  for (const Path& place : places_of(path_)) {
    const struct stat above = nearest_status(place == path_ ? path_.parent_path() : spare_.parent_path());
    identities.push_back(name + '-' + digest(std::to_string(above.st_dev) + ':' + std::to_string(above.st_ino)));
  }
  return identities;
}

std::vector<Path> RuntimeFolder::siblings() const {
  std::vector<Path> siblings = names_in(path_.parent_path());
  const Path own = real_path(path_).filename();
  std::erase_if(siblings, [&](const Path& name) {
    return !name.native().starts_with(kPrefix) || name == path_.filename() || name == own;
  });
  for (Path& sibling : siblings) sibling = path_.parent_path() / sibling;
  return siblings;
}

void RuntimeFolder::join_holder_of(const Path& entry) const {
  if (is_there(path_)) return;
  std::error_code ignored;
  if (std::filesystem::is_symlink(path_, ignored)) unlink(path_.c_str());  // It leads nowhere.
  for (const Path& sibling : siblings()) {
    if (!os::is_locked(sibling / entry.lexically_relative(path_))) continue;
    std::filesystem::create_directory_symlink(real_path(sibling).filename(), path_, ignored);
    return;
  }
}

std::vector<Path> RuntimeFolder::places_of(const Path& entry) const {
  if (spare_.empty() || !is_there(spare_) || !is_own_alone(spare_.parent_path())) return {entry};
  return {entry, spare_ / entry.lexically_relative(path_)};
}

Path RuntimeFolder::create(const Path& entry, const std::function<void(const Path&)>& make) const {
  const auto make_at = [&make](const Path& place) {
    make_private_directory(place.parent_path());
    make(place);
    return place;
  };
  try {
    require_usable(path_);
    return make_at(entry);
  } catch (const SystemError& error) {
    if (spare_.empty() || error.code() == EMFILE || error.code() == ENFILE) throw;
    try {
      make_private_directory(spare_.parent_path());
      return make_at(spare_ / entry.lexically_relative(path_));
    } catch (const Error& again) {
      throw SystemError(std::string(again.what()) + "; nor can it use " + path_.native(), error.code());
    }
  }
}

Path RuntimeFolder::find(const Path& entry) const {
  const std::vector<Path> places = places_of(entry);
  const auto found = std::ranges::find_if(places, is_there);
  return found == places.end() ? entry : *found;
}

bool RuntimeFolder::has(const Path& entry) const { return std::ranges::any_of(places_of(entry), is_there); }

std::vector<Path> RuntimeFolder::list(const Path& entry) const {
  std::vector<Path> entries;
  for (const Path& place : places_of(entry)) {
    for (const Path& name : names_in(place)) entries.push_back(entry / name);
  }
  return entries;
}

void RuntimeFolder::remove(const Path& entry) const {
  for (const Path& place : places_of(entry)) unlink(place.c_str());
}

std::optional<Fd> RuntimeFolder::try_lock(const Path& entry) const {
  std::optional<Fd> lock;
  const Path taken = create(entry, [&lock](const Path& place) { lock = os::try_lock(place); });
  // Of two that take it in different places at once, at least one sees the other.
  const auto is_held = [&taken](const Path& place) { return place != taken && os::is_locked(place); };
  if (lock && std::ranges::any_of(places_of(entry), is_held)) lock.reset();
  return lock;
}

bool RuntimeFolder::is_locked(const Path& entry) const { return std::ranges::any_of(places_of(entry), os::is_locked); }

Fd RuntimeFolder::listen(const Path& entry) const {
  remove(entry);
  Fd listener;
  create(entry, [&listener](const Path& place) { listener = listen_at(place); });
  return listener;
}

std::optional<Fd> RuntimeFolder::connect(const Path& entry) const {
  for (const Path& place : places_of(entry)) {
    if (std::optional<Fd> connection = connect_to(place)) return connection;
  }
  return std::nullopt;
}

}  // namespace perdix::os
