#include "cursors/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "cursors/packing.hpp"
#include "os/bytes.hpp"
#include "os/runtime_folder.hpp"
#include "streams/name.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): cereal looks for these in its own namespace.
namespace cereal {

template <class Coder>
void serialize(Coder& coder, perdix::streams::Key& key) {
  coder(key.producer, key.stream);
}

template <class Coder>
void serialize(Coder& coder, perdix::cursors::Held& held) {
  coder(held.stage, held.state, held.text);
}

template <class Coder>
void serialize(Coder& coder, perdix::cursors::Place& place) {
  coder(place.name, place.run, place.position.chunk, place.position.before.records, place.position.before.bytes,
        place.passed.records, place.passed.bytes, place.time, place.ended, place.held);
}

template <class Coder>
void serialize(Coder& coder, perdix::cursors::Scope& scope) {
  coder(scope.patterns, scope.literals, scope.only_name);
}

template <class Coder>
void serialize(Coder& coder, perdix::cursors::Places& places) {
  coder(places.has_begun, places.began, places.looked, places.by_key);
}

}  // namespace cereal
// NOLINTEND(misc-use-internal-linkage)

namespace perdix::cursors {
namespace {

// Version 2 adds each host's `covered` at the end.
constexpr u32 kVersion = 2;
constexpr std::array<char, 8> kMagic{'P', 'D', 'X', 'C', 'U', 'R', 'S', 'R'};
constexpr const char* kExtension = ".cursor";

struct Header {
  std::array<char, 8> magic;
  u32 version;
  u32 name_size;
  u64 checksum;
};

using CoveredByHost = std::map<std::string, std::map<Scope, u64>>;

/// Gives the stages that were stored with no layout in their names the layouts that they had.
void name_layouts(State& state) {
  const std::map<std::string, std::string> names{
      {"character", "character#4079567558"}, {"harmless", "sanitizer#72365209"}, {"line", "line#3917063448"},
      {"page", "page#2636978197"},           {"sieve", "splicer#2801353528"},    {"waiting", "waiting#150924966"}};
  for (auto& [host, places] : state.by_host) {
    for (auto& [key, place] : places.by_key) {
      for (Held& held : place.held) {
        if (const auto name = names.find(held.stage); name != names.end()) held.stage = name->second;
      }
    }
  }
}

u64 checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string file_name(std::string_view name) {
  const XXH128_hash_t hash = XXH3_128bits(name.data(), name.size());
  return streams::producer_text(hash.high64) + streams::producer_text(hash.low64) + kExtension;
}

os::Path lock_of(os::Path path) { return path.replace_extension(".lock"); }

/// It keeps out other machines' readers where the disk shares its locks. Nothing if one of them has it.
std::optional<os::Fd> try_lock_on_disk(const os::Path& path) try {
  for (;;) {
    os::Fd file = os::open_file(path, O_RDWR | O_CREAT);
    if (!os::lock_if_able(file)) return std::nullopt;
    // A lock on a file that `remove` has taken away meanwhile keeps nobody out.
    if (struct stat status{}; fstat(file.get(), &status) != 0 || status.st_nlink != 0) return file;
  }
} catch (const os::SystemError&) {
  return os::Fd();  // Such a disk takes no saves either.
}

}  // namespace

File::File(const os::Path& folder, std::string name) : name_(std::move(name)), path_(folder / file_name(name_)) {
  streams::check_name(name_, "cursor");
  os::make_private_directory(folder.parent_path());
  os::make_private_directory(folder);
  const os::RuntimeFolder runtime = os::RuntimeFolder::in(folder.parent_path());
  std::optional<os::Fd> lock = runtime.try_lock(runtime.path() / folder.filename() / path_.stem());
  std::optional<os::Fd> on_disk = lock ? try_lock_on_disk(lock_of(path_)) : std::nullopt;
  if (!lock || !on_disk) {
    throw Error("the cursor " + streams::quoted(name_) + " is in use; end its reader, or take another name");
  }
  lock_ = std::move(*lock);
  lock_on_disk_ = std::move(*on_disk);
}

std::vector<std::string> File::names_in(const os::Path& folder) {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    const os::Fd file(entry.path().extension() == kExtension ? open(entry.path().c_str(), O_RDONLY | O_CLOEXEC) : -1);
    std::array<char, sizeof(Header) + streams::kLongestName> buffer{};
    const std::string_view start = file ? os::read_at(file, 0, buffer) : "";
    if (start.size() < sizeof(Header)) continue;
    const std::string_view name = start.substr(sizeof(Header), os::load<Header>(start).name_size);
    if (file_name(name) == entry.path().filename()) names.emplace_back(name);
  }
  std::ranges::sort(names, streams::natural_less);
  return names;
}

State File::load() const {
  std::string contents;
  try {
    contents = os::read_file(path_);
  } catch (const os::SystemError& error) {
    if (error.code() == ENOENT) return {};
    throw;
  }
  const auto refuse = [this](const std::string& why) {
    throw Error("the cursor " + streams::quoted(name_) + " " + why + "; to start over, run 'perdix rm --cursor' on it");
  };
  const std::string damaged = "is damaged, in " + path_.native();
  if (contents.size() < sizeof(Header)) refuse(damaged);
  const auto header = os::load<Header>(contents);
  const std::string_view rest = std::string_view(contents).substr(sizeof header);
  if (header.magic != kMagic || header.version == 0) refuse(damaged);
  if (header.version > kVersion) {
    refuse("has version " + std::to_string(header.version) + ", which only a later perdix reads");
  }
  if (header.checksum != checksum_of(rest) || header.name_size != name_.size() || !rest.starts_with(name_)) {
    refuse(damaged);
  }
  State state;
  CoveredByHost covered;
  std::string packed(rest.substr(name_.size()));
  if (header.version == 1) {
    unpack(std::move(packed), state.by_host, state.unwritten);
  } else {
    unpack(std::move(packed), state.by_host, state.unwritten, covered);
  }
  name_layouts(state);
  for (auto& [host, scopes] : covered) state.by_host[host].covered = std::move(scopes);
  return state;
}

void File::save(const State& state) const {
  CoveredByHost covered;
  for (const auto& [host, places] : state.by_host) covered[host] = places.covered;
  const std::string rest = name_ + pack(state.by_host, state.unwritten, covered);
  const Header header{kMagic, kVersion, static_cast<u32>(name_.size()), checksum_of(rest)};
  os::replace_file_durably(path_, std::string(os::bytes_of(header)) + rest);
}

bool File::try_save(const State& state, void (*warn)(std::string_view)) try {
  save(state);
  has_failed_ = false;
  return true;
} catch (const os::SystemError& error) {
  if (!std::exchange(has_failed_, true)) {
    warn("the cursor " + streams::quoted(name_) + " falls behind until it can be saved: " + error.what());
  }
  return false;
}

os::Clock::time_point File::next_save(os::Clock::time_point began) {
  const os::Clock::time_point now = os::Clock::now();
  // Where saving is slow, it takes no more than a tenth of the time.
  return now + std::max<os::Clock::duration>(std::chrono::seconds(1), 10 * (now - began));
}

bool File::remove() && {
  std::error_code error;
  const bool existed = std::filesystem::remove(path_, error);
  if (error) throw os::SystemError("cannot remove " + path_.native(), error.value());
  std::filesystem::remove(path_.native() + ".new", error);
  std::filesystem::remove(lock_of(path_), error);
  return existed;
}

}  // namespace perdix::cursors
