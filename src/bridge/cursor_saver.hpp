#pragma once

#include <string>

#include "cursors/file.hpp"

namespace perdix::bridge {

/// A named cursor's file, saved about once a second while its state changes.
class CursorSaver {
 public:
  CursorSaver(const os::Path& folder, const std::string& name) : file_(folder, name) {}

  /// The caller goes on to change it.
  cursors::State& change();
  const cursors::State& state() const { return state_; }

  /// Saves if it is time to, and returns how soon to call it again. A failure is only said.
  os::Timeout tick();
  void save();

 private:
  cursors::File file_;
  cursors::State state_ = file_.load();
  bool is_saved_ = true;
  os::Clock::time_point due_;
};

}  // namespace perdix::bridge
