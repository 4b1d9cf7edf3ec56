#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include <perdix/level.hpp>
#include "text/line.hpp"

namespace perdix::terminal {

/// When a line was written: the time of the last record that drew on it, and the last step that one of its records had.
struct Stamp {
  std::uint64_t time = 0;
  std::optional<std::int64_t> step;

  template <class Coder>
  void serialize(Coder& coder) {
    coder(time, step);
  }
};

/// What a Transcriber knows of a row. It moves with the row, and a screen has no use for it.
struct RowNote {
  using Time = std::chrono::steady_clock::time_point;

  Stamp stamp;
  std::optional<std::uint64_t> turn;  // In which it was first finished.
  Time touched;
  std::uint64_t revision = 0;           // Differs after each change, and from that of every other row.
  std::uint64_t pass = 0;               // In which its text last changed.
  std::array<std::size_t, 2> hashes{};  // Of the last two texts that were given out for it, the later first.
  std::uint32_t drawn_begin = 0;        // With the next, the columns whose text has changed since it was given out.
  std::uint32_t drawn_end = 0;
  Level level = Level::info;  // The highest of the records in it.
  bool is_line = false;       // A line feed has ended it, so it counts even if it is blank.
  bool was_given = false;
  bool is_painted = false;    // By a program that addresses the screen's rows.
  bool is_revisited = false;  // The cursor has come back up to it.
  bool has_grown = false;     // Its last change added to what an earlier pass had drawn.
  bool is_overdrawn = false;  // Spaces at its end then only wipe out what was there before.

  bool is_changed() const { return drawn_begin != drawn_end; }
  void note_drawn(std::size_t begin, std::size_t end);
  /// Takes in the note of a row that goes on with this one's line, at `column`.
  void append(const RowNote& next, std::size_t column);

  template <class Coder>
  void serialize(Coder& coder) {
    coder(stamp, turn, touched, revision, pass, hashes, drawn_begin, drawn_end, level, is_line, was_given, is_painted,
          is_revisited, has_grown, is_overdrawn);
  }
};

/// A row of a screen, or the rows of one line put together.
struct Row {
  text::Line cells;
  text::Colour rest;         // The background past the last of the cells.
  bool wraps = false;        // Its line goes on in the next row.
  std::uint64_t origin = 0;  // The grid's epoch when the row was last blank.
  RowNote note;

  /// Takes in the row into which it wraps.
  void append(const Row& next);
  /// The cells in `range`, as a row of their own.
  Row part(text::Line::Range range) const;
  /// Gives the columns up to `column` cells of their own.
  void extend(std::size_t column) { cells.erase({cells.columns(), column}, rest); }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(cells, rest, wraps, origin, note);
  }
};

}  // namespace perdix::terminal
