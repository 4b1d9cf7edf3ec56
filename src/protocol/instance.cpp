#include "protocol/instance.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <fstream>

#include "os/process.hpp"
#include "streams/name.hpp"

namespace perdix::protocol {
namespace {

/// One harmless part of a path, whatever the host is called.
std::string folder_name(std::string_view host) {
  std::string name;
  for (const char c : host) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
                       c == '_' || (c == '.' && !name.empty());
    std::array<char, 4> escaped{c};
    if (!plain) std::snprintf(escaped.data(), escaped.size(), "%%%02X", static_cast<unsigned char>(c));
    name += escaped.data();
  }
  return name;
}

std::string host_of(std::string_view folder) {
  std::string host;
  for (std::size_t at = 0; at < folder.size(); ++at) {
    auto byte = static_cast<unsigned char>(folder[at]);
    if (byte == '%' && at + 2 < folder.size()) {
      std::from_chars(&folder[at + 1], &folder[at + 1] + 2, byte, 16);
      at += 2;
    }
    host += static_cast<char>(byte);
  }
  return host;
}

/// The folder above ours may be open to all, as /tmp is. But its owner could put another folder in the place of ours.
void check_owner(const os::Path& folder) {
  for (const auto look : {lstat, stat}) {
    struct stat status{};
    if (look(folder.c_str(), &status) == 0 && status.st_uid != geteuid() && status.st_uid != 0) {
      throw Error(folder.native() + " belongs to another user; set PERDIX_DIR to a folder of your own");
    }
  }
}

os::Path state_home() {
  if (const auto state = os::variable("XDG_STATE_HOME"); state && state->starts_with('/')) return *state;
  if (const auto home = os::variable("HOME")) return std::filesystem::absolute(*home) / ".local/state";
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) throw Error("this user has no home folder to keep history in; set PERDIX_DIR");
  return os::Path(entry.pw_dir) / ".local/state";
}

}  // namespace

Instance Instance::from_environment() {
  Instance instance;
  instance.host_ = streams::host_name();
  if (const auto chosen = os::variable("PERDIX_DIR")) {
    const os::Path root = std::filesystem::absolute(*chosen);
    instance.folder_ = root / folder_name(instance.host_);
    instance.variables_ = {"PERDIX_DIR=" + root.native()};
  } else {
    const os::Path home = state_home();
    instance.folder_ = home / "perdix" / folder_name(instance.host_);
    instance.is_default_ = true;
    instance.variables_ = {"PERDIX_DIR=", "XDG_STATE_HOME=" + home.native()};
  }
  instance.runtime_ = os::RuntimeFolder::in(instance.folder_);
  instance.variables_.push_back("PERDIX_HOST=" + instance.host_);
  return instance;
}

Instance Instance::of_first_release() const {
  Instance instance = *this;
  const os::Path in_tmp = os::Path("/tmp/perdix-" + std::to_string(geteuid())) / folder_.filename();
  instance.runtime_ = os::RuntimeFolder::at(is_default_ ? in_tmp : folder_);
  return instance;
}

void Instance::prepare() const {
  check_owner(hosts_folder());
  os::make_private_directory(folder_);
  runtime_.join_holder_of(socket_lock());
}

void Instance::check() const {
  check_owner(hosts_folder());
  os::check_private_directory(folder_);
}

os::Path Instance::folder_of_namesake(unsigned number) const {
  return number <= 1 ? folder_ : hosts_folder() / folder_name(host_ + '~' + std::to_string(number));
}

void Instance::become_namesake(unsigned number) const {
  if (number == namesake()) return;
  runtime_.create(namesake_note(), [number](const os::Path& note) { os::replace_file(note, std::to_string(number)); });
}

unsigned Instance::namesake() const {
  unsigned number = 1;
  std::ifstream(runtime_.find(namesake_note())) >> number;
  return std::max(number, 1U);
}

std::vector<std::string> Instance::hosts() const {
  std::vector<std::string> hosts;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(hosts_folder(), error)) {
    std::string host = host_of(entry.path().filename().native());
    std::error_code unreadable;  // Such a host is listed, so that reading it says why it cannot be.
    const auto type = std::filesystem::status(history_of(host), unreadable).type();
    if (type == std::filesystem::file_type::directory || unreadable == std::errc::permission_denied) {
      hosts.push_back(std::move(host));
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw os::SystemError("cannot read " + hosts_folder().native(), error.value());
  }
  return hosts;
}

os::Path Instance::history_of(std::string_view host) const { return hosts_folder() / folder_name(host) / "history"; }

os::Path Instance::producer_lock(std::uint64_t producer) const {
  return runtime_.path() / "producers" / streams::producer_text(producer);
}

std::vector<std::uint64_t> Instance::producers_with_locks() const {
  std::vector<std::uint64_t> producers;
  for (const os::Path& file : runtime_.list(producer_lock(0).parent_path())) {
    const std::string name = file.filename();
    std::uint64_t producer = 0;
    std::from_chars(name.data(), name.data() + name.size(), producer, 16);
    if (file == producer_lock(producer)) producers.push_back(producer);
  }
  return producers;
}

}  // namespace perdix::protocol
