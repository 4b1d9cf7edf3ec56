#pragma once

#include <memory>
#include <string_view>

#include "terminal/screen_grid.hpp"

struct VTerm;
struct VTermState;

namespace perdix::terminal {

/// libvterm's state machine, which knows the cursor, wrapping, margins and tab stops, drawing on a Grid.
///
/// libvterm trusts its input, so it reads only what this class spells for it, and nothing that it would answer. Its own
/// cells are not used: they lack dim text, have old widths, and are all copied for each line that scrolls.
class Vterm {
 public:
  /// Where it draws, and with what. The owner may change both between calls.
  struct Surface {
    Grid* grid;
    text::Style pen;
    bool inserts = false;
  };

  /// The size is for life, since libvterm's resizing is unsafe, and has at least two columns.
  Vterm(Size size, Surface& surface);
  Vterm(const Vterm&) = delete;
  Vterm& operator=(const Vterm&) = delete;

  Point cursor() const;
  bool has_margins() const { return top_ != 0 || bottom_ != size_.rows - 1; }
  bool has_origin_mode() const { return origin_mode_; }

  /// One character, of any width.
  void put(std::string_view character, int width);
  void put_ascii(std::string_view ascii);

  // Each of these ignores what is not on its list.
  void control(char control);
  void escape(char command);
  /// A parameter of 0 stands for its default.
  void sequence(char command, unsigned first, unsigned second = 0);

  void move_to(Point place);
  void set_autowrap(bool on);
  void set_origin_mode(bool on);

 private:
  struct Callbacks;

  void write(std::string_view bytes);
  void write_sequence(char command, int first, int second = 0);
  void set_margins(int top, int bottom);
  void move_down(int rows, bool to_first_column);

  Size size_;
  Surface& surface_;
  std::unique_ptr<VTerm, void (*)(VTerm*)> vterm_;
  VTermState* state_;
  std::string_view character_;  // What the stand-in that is being written stands for.
  bool at_edge_ = false;        // The cursor is still on the character that filled its row.
  bool spares_cursor_ = false;  // During an erase that starts behind that character.
  bool origin_mode_ = false;
  int top_ = 0;
  int bottom_;  // The last row that scrolls.
};

}  // namespace perdix::terminal
