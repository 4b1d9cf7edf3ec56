#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <perdix/level.hpp>
#include "terminal/label.hpp"
#include "terminal/size.hpp"
#include "text/line.hpp"

namespace perdix::terminal {

struct UnfinishedLine {
  const Name* name;  // Null for a stream on its own.
  const text::Line* line;
  Level level;
  Role role;
  std::string time;  // Its label, if it has one.
};

/// Draws unfinished lines from the cursor's row down, in at most three quarters of the screen.
///
/// The cursor is left where the footer starts. Erasing then needs no count of rows, which would be wrong once a
/// resize has made the terminal wrap them anew.
class Footer {
 public:
  /// Erases from the cursor's row down. `ESC [ J` is sent from the second column, because from the screen's first
  /// cell tmux takes it for a clear and copies the screen to its history.
  static constexpr std::string_view kErase = "\r\x1b[K\x1b[C\x1b[J\r";

  Footer(Size screen, std::size_t name_columns, bool colour);

  /// How many of `count` lines can be shown.
  std::size_t room_for(std::size_t count) const;

  /// `lines` are `room_for(count)` of the `count` unfinished lines.
  std::string draw(std::span<const UnfinishedLine> lines, std::size_t count) const;

 private:
  struct Layout;

  Layout lay_out(const UnfinishedLine& unfinished) const;

  std::size_t columns_;
  std::size_t rows_;
  std::size_t name_columns_;
  bool colour_;
};

}  // namespace perdix::terminal
