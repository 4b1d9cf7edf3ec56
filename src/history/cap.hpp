// The cap is stored beside the history, so that a daemon which is told nothing deletes nothing more.
#pragma once

#include <optional>
#include <string>

#include "history/chunk.hpp"
#include "os/files.hpp"

namespace perdix::history {

constexpr u64 kDefaultCap = u64{4} << 30;

struct CapRequest {
  std::optional<u64> cap;
  bool is_from_flag = false;
  std::optional<std::string> setting;  // The variable or the config file's value, also where the flag overrides it.
};

struct ChosenCap {
  u64 bytes;
  bool is_stored;  // Otherwise the disk has refused it.
};

/// A flag always sets the cap, and a setting does when it has changed. Otherwise the stored one holds. With none
/// stored it is the default, or enough for all that is there.
ChosenCap choose_cap(const os::Path& root, const CapRequest& request);

os::Path cap_file(const os::Path& root);

}  // namespace perdix::history
