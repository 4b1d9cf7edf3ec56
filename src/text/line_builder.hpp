#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "perdix/level.hpp"
#include "text/escape_parser.hpp"
#include "text/line.hpp"
#include "text/page.hpp"
#include "text/style.hpp"

namespace perdix::text {

/// A longer line is broken into several, with nothing lost.
inline constexpr std::size_t kMaxLineColumns = 65536;

/// An escape moves the cursor no further than this or the line's end, so a few bytes cannot make a huge line.
inline constexpr std::size_t kMaxMoveColumn = 1024;

/// Turns one stream's bytes into lines. Colours carry from line to line. `\r`, `\b`, `\t`, erase-in-line and
/// horizontal moves redraw the unfinished line; all other controls and escapes, and a leading BOM, are dropped.
class LineBuilder : private EscapeParser::Handler {
 public:
  /// Takes each finished line, with the highest level of the records in it.
  using Sink = std::function<void(const Line&, Level)>;

  explicit LineBuilder(Sink sink);
  /// Lines go to `sheet`, and vertical moves and erase-below count too. With a Page, that makes a transcript.
  explicit LineBuilder(Sheet& sheet);

  void feed(std::string_view bytes, Level level = Level::info);

  /// Finishes the unfinished line early, if there is one. A newline that comes next adds no empty line.
  void break_line();

  /// For the end of the stream: also reads the bytes that were waiting for the rest of a character.
  void finish();

  const Line& unfinished() const { return draft_.line; }
  const Draft& draft() const { return draft_; }
  Level unfinished_level() const { return draft_.level; }

 private:
  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const ControlSequence& sequence) override;

  void put(char32_t character);
  void prepare_for(std::size_t width);
  void move_to(std::size_t column);
  void move_on_sheet(const ControlSequence& sequence);
  bool move_on_screen(const ControlSequence& sequence);
  void end_line();

  Sink sink_;
  Sheet* sheet_ = nullptr;  // In place of the sink.
  EscapeParser parser_;
  Draft draft_;
  Style style_;
  std::size_t cursor_ = 0;  // At most kMaxLineColumns.
  Level record_level_ = Level::info;
  bool at_start_ = true;
  bool just_broken_ = false;
};

}  // namespace perdix::text
