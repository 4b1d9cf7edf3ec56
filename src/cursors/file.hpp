#pragma once

#include <string>
#include <vector>

#include "cursors/state.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"

namespace perdix::cursors {

/// A cursor's file, which one process has at a time. It is called by a hash of the cursor's name, and holds:
///
///     "PDXCURSR" | version (u32) | the name's size (u32) | XXH3 of the rest (u64) | the name | the State, packed
class File {
 public:
  /// Throws if the name is not one, or another process has the cursor.
  File(const os::Path& folder, std::string name);

  static std::vector<std::string> names_in(const os::Path& folder);

  /// Empty for a new cursor. Throws if the file is damaged, or of a later version.
  State load() const;
  /// After a crash or a power cut the file holds either this or what it held before.
  void save(const State& state) const;
  /// For a follower, which goes on after a failure. `warn` is told of the first of a series.
  bool try_save(const State& state, void (*warn)(std::string_view));
  /// When to save next, after an attempt that began at this time.
  static os::Clock::time_point next_save(os::Clock::time_point began = os::Clock::now());
  /// False if there was no such cursor.
  bool remove() &&;

 private:
  std::string name_;
  os::Path path_;
  os::Fd lock_;
  os::Fd lock_on_disk_;
  bool has_failed_ = false;
};

}  // namespace perdix::cursors
