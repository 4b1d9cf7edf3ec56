#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "terminal/links.hpp"
#include "terminal/screen_vterm.hpp"
#include "text/escape_parser.hpp"
#include "text/modes.hpp"

namespace perdix::terminal {

/// What a terminal would show for a program's output. Any bytes are safe, and no query is answered.
class Screen : private text::EscapeParser::Handler {
 public:
  /// Sizes are brought within these.
  static constexpr Size kSmallest{2, 1};
  static constexpr Size kLargest{1000, 500};

  explicit Screen(Size size);

  void feed(std::string_view bytes);
  /// Lines are cut, not wrapped anew. Rows go from below the cursor first, and then from the top.
  void resize(Size size);
  /// Forgets an unfinished character, sequence or frame, whose rest is missing.
  void interrupt();
  /// Forgets all but the cells, and takes its state from `escapes`, which are meant for a new terminal.
  void restart(std::string_view escapes);
  /// Blanks the screen that is shown.
  void clear() { *surface_.grid = Grid(size_); }
  /// From now on, cells that are drawn inside a hyperlink get its number in `links`, which outlives the screen.
  void keep_links_in(Links& links) { links_ = &links; }

  Size size() const { return size_; }
  const Grid& grid() const { return *surface_.grid; }
  Rect take_changes() { return (on_alternate() ? alternate_ : primary_).take_changes(); }
  Point cursor() const { return vterm_->cursor(); }
  const text::Modes& modes() const { return modes_; }
  /// The program has begun a synchronized update, and would rather not be shown before its end.
  bool is_mid_frame() const { return mid_frame_; }
  /// A line for each row down to the last with text, without trailing spaces.
  std::string text() const;

 private:
  struct Charsets {
    std::array<bool, 2> draws_lines{};  // G0 and G1.
    bool shifted = false;
  };

  struct Saved {
    Point cursor;
    text::Style pen;
    Charsets charsets;
    bool origin_mode = false;
  };

  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_escape(std::string_view intermediates, char command) override;
  void on_string(char introducer, std::string_view utf8) override;

  void put(std::string_view character, int width);
  void repeat(unsigned count);
  void set_private_mode(unsigned mode, bool on);
  void switch_screen(unsigned mode, bool to_alternate);
  void save_cursor();
  void restore_cursor();
  void soft_reset();
  void reset();
  void renew_vterm(Point cursor);
  bool on_alternate() const { return surface_.grid == &alternate_; }

  Size size_;
  Grid primary_{size_};
  Grid alternate_{size_};
  Vterm::Surface surface_{&primary_};
  std::optional<Vterm> vterm_;  // Never empty.
  text::EscapeParser parser_;
  text::Modes modes_;
  Links* links_ = nullptr;
  Charsets charsets_;
  std::array<Saved, 2> saved_;  // For each screen.
  std::string last_;            // The character that REP repeats.
  bool mid_frame_ = false;
  bool keeps_alternate_ = false;  // While restarting on it.
};

}  // namespace perdix::terminal
