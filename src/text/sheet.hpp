#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <perdix/level.hpp>
#include "text/line.hpp"

namespace perdix::text {

/// When a line was written: the time of the last record that drew on it, and the last step that one of its records had.
struct Stamp {
  std::uint64_t time = 0;
  std::optional<std::int64_t> step;
};

/// A line that may still change.
struct Draft {
  Line line;
  Level level = Level::info;  // The highest of the records in it.
  bool overdrawn = false;     // Spaces at its end then only wipe out what was there before.
  Stamp stamp;                // Its step is not stored, since no reader with a cursor needs it.

  template <class Coder>
  void serialize(Coder& coder) {
    coder(line, level, overdrawn, stamp.time);
  }
};

/// The lines around a LineBuilder's cursor. The builder keeps the cursor's own line, so each call that moves the cursor
/// leaves the line that it comes to in `draft`.
class Sheet {
 public:
  virtual ~Sheet() = default;

  virtual void newline(Draft& draft) = 0;
  /// False if the cursor could not move at all.
  virtual bool up(Draft& draft) = 0;
  virtual bool down(Draft& draft, std::size_t count) = 0;
  /// Rows that were the end of the cursor's line become a line below it.
  virtual void insert_below(Draft below) = 0;
  /// Removes the line below the cursor's, which has wrapped into it. Empty if there is none.
  virtual Line take_below() = 0;
  /// The cursor's line is full, and goes on in the next.
  virtual void overflow(Draft& draft) = 0;
  /// No line so far will be drawn on again.
  virtual void close(Draft& draft) = 0;
  virtual void erase_below() = 0;

  /// Whether it stands for a screen. Only then does it get colours, and the calls below.
  virtual bool is_screen() const { return false; }
  /// Counted from 0.
  virtual void go_to_row(Draft& /*draft*/, std::size_t /*row*/) {}
  virtual std::size_t cursor_row() const { return 0; }
  /// The rows from `begin` up to `end` scroll. An `end` of 0 is the screen's.
  virtual void set_margins(std::size_t /*begin*/, std::size_t /*end*/) {}
  virtual void reverse_index(Draft& /*draft*/) {}
  virtual void clear_screen(Draft& /*draft*/) {}
  virtual void switch_screen(Draft& /*draft*/, bool /*alternate*/) {}
};

}  // namespace perdix::text
