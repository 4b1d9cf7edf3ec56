#pragma once

#include <vector>

#include "overview/highlighter.hpp"
#include "terminal/canvas.hpp"

namespace perdix::overview {

/// What to highlight.
struct Look {
  const Highlighter& highlighter;
  const Query& search;
};

struct Highlight {
  Matches matches;
  text::Style style;
};

/// Restyles the words to highlight among cells that are drawn already, such as a job's screen.
void highlight_cells(const terminal::Region& region, const Look& look);

/// Where each row begins when `text` is wrapped, between words if it can be. The first row has `indent` fewer columns.
std::vector<std::size_t> wrap(std::string_view text, int columns, int indent = 0);

/// The same for an entry after its tags.
std::vector<std::size_t> wrap(const Entry& entry, int columns);

/// An entry with its tags, its own colours and our highlights.
class LineView {
 public:
  LineView(const Entry& entry, const Look& look);

  /// One of the rows that `wrap` gave.
  void draw(const terminal::Region& region, const std::vector<std::size_t>& rows, std::size_t row) const;
  /// As much as fits in one row, and an ellipsis if there is more.
  void draw_cut(const terminal::Region& region) const;
  /// The same with no tags and no indent, and one space for many.
  void draw_brief(const terminal::Region& region) const;

 private:
  int draw_tags(const terminal::Region& region) const;
  /// False if it did not fit.
  bool draw_bytes(const terminal::Region& region, std::size_t begin, std::size_t end, bool squeeze) const;
  text::Style style_at(std::size_t byte) const;

  const Entry& entry_;
  std::vector<Highlight> highlights_;
};

}  // namespace perdix::overview
