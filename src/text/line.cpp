#include "text/line.hpp"

#include <algorithm>

#include "text/utf8.hpp"

namespace perdix::text {
namespace {

// A line gives back any more room than this when it is cleared, so that one long line does not cost for ever.
constexpr std::size_t kKeptCells = 1024;

}  // namespace

void Line::put_ascii(std::size_t column, std::string_view printable_ascii, const Style& style) {
  make_room(column, printable_ascii.size());
  const Cell styled{style};
  Cell* cell = cells_.data() + column;
  for (const char character : printable_ascii) {
    *cell = styled;
    cell->character = static_cast<unsigned char>(character);
    ++cell;
  }
}

void Line::put(std::size_t column, char32_t character, std::size_t width, const Style& style) {
  make_room(column, width);
  cells_[column] = {style, character, Kind::other};
  if (width == 2) cells_[column + 1] = {style, U' ', Kind::right_half};
}

void Line::put_mark(std::size_t column, char32_t mark) {
  std::string* marks = &leading_marks_;
  if (column > 0) {
    if (cells_.size() < column) cells_.resize(column);
    const std::size_t base = column - (cells_[column - 1].kind == Kind::right_half ? 2 : 1);
    marks = &marks_[base];
    if (cells_[base].kind != Kind::marked) marks->clear();
    cells_[base].kind = Kind::marked;
  }
  const std::size_t before = marks->size();
  append_utf8(mark, *marks);
  if (marks->size() > kMaxMarkBytes) marks->resize(before);
}

void Line::put_tab(std::size_t column, const Style& style) {
  if (cells_.size() < column) cells_.resize(column);
  if (cells_.size() < next_tab_stop(column)) cells_.resize(next_tab_stop(column), {style, U' ', Kind::tab});
}

void Line::erase_from(std::size_t column) {
  if (column == 0) leading_marks_.clear();
  if (column >= cells_.size()) return;
  split_at(column);
  cells_.resize(column);
}

void Line::erase_through(std::size_t column) {
  if (column + 1 >= cells_.size()) {
    erase_from(0);
    return;
  }
  leading_marks_.clear();
  split_at(column + 1);
  std::fill_n(cells_.begin(), column + 1, Cell{});
}

void Line::clear() {
  erase_from(0);
  marks_.clear();
  if (cells_.capacity() > kKeptCells) cells_.shrink_to_fit();
}

void Line::make_room(std::size_t column, std::size_t width) {
  split_at(column);
  split_at(column + width);
  if (cells_.size() < column + width) cells_.resize(column + width);
}

// Blanks a wide character that lies across the left edge of `column`.
void Line::split_at(std::size_t column) {
  if (column >= cells_.size() || cells_[column].kind != Kind::right_half) return;
  cells_[column - 1] = cells_[column] = Cell{};
}

std::vector<Line::Range> Line::wrap(std::size_t width) const {
  std::vector<Range> rows;
  std::size_t begin = 0;
  do {
    std::size_t end = std::min(begin + width, cells_.size());
    if (end < cells_.size() && cells_[end].kind == Kind::right_half) --end;
    rows.push_back({begin, end});
    begin = end;
  } while (begin < cells_.size());
  return rows;
}

void Line::append_to(std::string& out, const Format& format, Range range) const {
  range.end = std::min(range.end, cells_.size());
  if (range.begin == 0) out += leading_marks_;
  Style shown;
  while (range.begin < range.end) {
    if (format.styled) {
      const Cell& cell = cells_[range.begin];
      // A terminal paints nothing under a tab, so neither may the spaces that stand for one.
      Style wanted = cell.kind == Kind::tab && !format.keep_tabs ? Style{} : cell.style;
      if (!wanted.foreground.is_set() && !wanted.background.is_set()) wanted.foreground = format.fallback;
      append_style_change(shown, wanted, out);
      shown = wanted;
    }
    range.begin = append_run(out, format.keep_tabs, range);
  }
  append_style_change(shown, {}, out);
}

bool Line::is_whole_tab(std::size_t column, std::size_t end) const {
  const std::size_t stop = next_tab_stop(column);
  return stop <= end && std::all_of(cells_.data() + column, cells_.data() + stop,
                                    [](const Cell& cell) { return cell.kind == Kind::tab; });
}

// Appends a character, a tab, or a run of ASCII in one style, and returns the column after it.
std::size_t Line::append_run(std::string& out, bool keep_tabs, Range range) const {
  const Cell& first = cells_[range.begin];
  if (first.kind == Kind::ascii) {
    std::size_t end = range.begin + 1;
    while (end < range.end && cells_[end].kind == Kind::ascii && cells_[end].style == first.style) ++end;
    const std::size_t start = out.size();
    out.resize(start + (end - range.begin));
    std::transform(&first, cells_.data() + end, &out[start],
                   [](const Cell& cell) { return static_cast<char>(cell.character); });
    return end;
  }
  if (keep_tabs && is_whole_tab(range.begin, range.end)) {
    out += '\t';
    return next_tab_stop(range.begin);
  }
  if (first.kind != Kind::right_half) append_utf8(first.character, out);
  if (first.kind == Kind::marked) out += marks_.at(range.begin);
  return range.begin + 1;
}

}  // namespace perdix::text
