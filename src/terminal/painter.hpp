#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "terminal/canvas.hpp"
#include "terminal/links.hpp"

namespace perdix::terminal {

/// Brings a terminal from one canvas to the next, sending only the cells that differ. Between frames the terminal has
/// the default style, no open link, and wraps lines; the cursor's visibility is the only mode that stays changed.
class Painter {
 public:
  /// Around each frame of more than a few cells, so that a terminal that knows the mode shows it at once.
  static constexpr std::string_view kBeginFrame = "\x1b[?2026h";
  static constexpr std::string_view kEndFrame = "\x1b[?2026l";

  /// Without `colour`, attributes such as bold and inverse are still sent.
  explicit Painter(bool colour) : colour_(colour) {}

  /// Appends nothing if nothing changed. The first canvas, and one of another size, clears the screen first. With no
  /// `cursor`, the cursor is hidden. `changed` promises that the rows outside it are as in the last canvas.
  void paint(const Canvas& canvas, std::optional<Point> cursor, std::string& out,
             std::optional<Rect> changed = std::nullopt);

  /// What the cells' links stand for.
  Links& links() { return links_; }

  /// For when something else has drawn on the terminal: the next frame is a whole one.
  void forget();

 private:
  void paint_row(const Canvas& canvas, int row, std::string& out);
  void paint_cell(const Cell& cell, Point place, std::string& out);
  bool differs(const Cell& a, const Cell& b) const;
  text::Style visible(text::Style style) const;
  void set_style(const text::Style& style, std::string& out);
  void move_to(Point place, std::string& out);

  bool colour_;
  Links links_;
  std::optional<Canvas> shown_;
  std::optional<bool> cursor_visible_;
  Point cursor_{-1, -1};  // -1 where it is not known.
  text::Style style_;
  bool wraps_ = true;
};

}  // namespace perdix::terminal
