#pragma once

#include <cstddef>

#include "perdix/level.hpp"
#include "text/line.hpp"

namespace perdix::text {

/// A line that may still change.
struct Draft {
  Line line;
  Level level = Level::info;  // The highest of the records in it.
  bool overdrawn = false;     // Spaces at its end then only wipe out what was there before.
};

/// The lines around a LineBuilder's cursor. The builder keeps the cursor's own line, so each call that moves the cursor
/// leaves the line that it comes to in `draft`.
class Sheet {
 public:
  virtual ~Sheet() = default;

  virtual void newline(Draft& draft) = 0;
  virtual void up(Draft& draft, std::size_t count) = 0;
  virtual void down(Draft& draft, std::size_t count) = 0;
  /// The cursor's line is full, and goes on in the next.
  virtual void overflow(Draft& draft) = 0;
  /// No line so far will be drawn on again.
  virtual void close(Draft& draft) = 0;
  virtual void erase_below() = 0;

  /// Whether it stands for a screen. Only then does it get colours, and the calls below.
  virtual bool is_screen() const { return false; }
  /// Counted from 0.
  virtual void go_to_row(Draft& /*draft*/, std::size_t /*row*/) {}
  virtual void clear_screen(Draft& /*draft*/) {}
  virtual void switch_screen(Draft& /*draft*/, bool /*alternate*/) {}
};

}  // namespace perdix::text
