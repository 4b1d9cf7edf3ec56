#pragma once

#include <string>

#include "terminal/size.hpp"
#include "text/escape_parser.hpp"
#include "text/modes.hpp"
#include "text/style.hpp"

namespace perdix::job {

/// All that a terminal keeps except its cells: modes, margins, colours and the cursor.
class Tracker : public text::EscapeParser::Handler {
 public:
  /// From 0.
  struct Place {
    int row = 0;
    int column = 0;
  };

  explicit Tracker(terminal::Size size) { resize(size); }

  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_escape(std::string_view intermediates, char command) override;

  void resize(terminal::Size size);

  terminal::Size size() const { return size_; }
  const text::Modes& modes() const { return modes_; }
  bool on_alternate_screen() const { return modes_.has(text::Modes::kAlternateScreen); }
  /// The next character will start a new row, which no escape can say.
  bool is_about_to_wrap() const { return at_.column == size_.columns; }
  /// As a terminal reports it: under the top margin in origin mode.
  Place cursor() const;

  /// Escapes that bring a new terminal to this state.
  std::string setting() const;
  /// Escapes that take a terminal in this state back to its defaults. They leave its cursor where it is.
  std::string undoing() const;

 protected:
  /// No cell of the present screen is left from before.
  virtual void on_cleared() {}
  /// The whole screen has moved up a row.
  virtual void on_scrolled() {}

 private:
  void advance(int columns);
  void line_feed();
  void move_to(int row, int column);
  void move_down(int rows);
  void move(const text::ControlSequence& sequence);
  void set_margins(int top, int bottom);
  void apply_modes(const text::ControlSequence& sequence);
  bool has_margins() const { return top_ != 0 || bottom_ != size_.rows - 1; }
  int first_row() const { return modes_.has(text::Modes::kOrigin) ? top_ : 0; }

  terminal::Size size_{};
  text::Modes modes_;
  text::Style style_;
  Place at_;  // The column is one past the last while a wrap is pending.
  Place saved_;
  Place before_alternate_;
  int top_ = 0;
  int bottom_ = 0;
  char character_sets_[2] = {'B', 'B'};
  bool shifted_out_ = false;
};

}  // namespace perdix::job
