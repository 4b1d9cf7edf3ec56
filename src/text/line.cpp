#include "text/line.hpp"

#include <algorithm>

#include "text/width.hpp"
#include "utf8/utf8.hpp"

namespace perdix::text {
namespace {

// A line gives back any more room than this when it is cleared, so that one long line does not cost for ever.
constexpr std::size_t kKeptCells = 1024;

}  // namespace

void Line::put_ascii(std::size_t column, std::string_view printable_ascii, const Style& style) {
  make_room({column, column + printable_ascii.size()}, style);
  std::ranges::copy(printable_ascii, cells_.data() + column);
}

void Line::put(std::size_t column, char32_t character, std::size_t width, const Style& style) {
  make_room({column, column + width}, style);
  cells_[column] = character;
  if (width == 2) cells_[column + 1] = kRightHalf;
}

void Line::put_mark(std::size_t column, char32_t mark) {
  std::string* marks = &leading_marks_;
  if (column > 0) {
    if (cells_.size() < column) cells_.resize(column, U' ');
    const std::size_t base = column - (cells_[column - 1] == kRightHalf ? 2 : 1);
    marks = &marks_[base];
    if ((cells_[base] & kMarked) == 0) marks->clear();
    cells_[base] |= kMarked;
  }
  const std::size_t before = marks->size();
  append_utf8(mark, *marks);
  if (marks->size() > kMaxMarkBytes) marks->resize(before);
}

void Line::put_tab(std::size_t column, const Style& style) {
  const Range added{std::max(column, cells_.size()), next_tab_stop(column)};
  if (added.begin >= added.end) return;
  make_room(added, style);
  std::fill(cells_.data() + added.begin, cells_.data() + added.end, kTab);
}

void Line::erase_from(std::size_t column) {
  if (column == 0) leading_marks_.clear();
  if (column >= cells_.size()) return;
  split_at(column);
  cells_.resize(column);
  styles_.resize(std::min(styles_.size(), column));
}

void Line::erase_through(std::size_t column) {
  if (column + 1 >= cells_.size()) {
    erase_from(0);
    return;
  }
  leading_marks_.clear();
  make_room({0, column + 1}, {});
  std::fill_n(cells_.begin(), column + 1, U' ');
}

void Line::clear() {
  erase_from(0);
  marks_.clear();
  if (cells_.capacity() <= kKeptCells) return;
  cells_.shrink_to_fit();
  styles_.shrink_to_fit();
}

// Readies `range` to be overwritten in `style`.
void Line::make_room(Range range, const Style& style) {
  split_at(range.begin);
  split_at(range.end);
  if (cells_.size() < range.end) cells_.resize(range.end, U' ');
  set_style(range, style);
}

void Line::set_style(Range range, const Style& style) {
  if (styles_.size() < range.end && style != Style{}) styles_.resize(range.end);
  const std::size_t end = std::min(range.end, styles_.size());
  if (range.begin < end) std::fill(styles_.data() + range.begin, styles_.data() + end, style);
}

// Blanks a wide character that lies across the left edge of `column`.
void Line::split_at(std::size_t column) {
  if (column >= cells_.size() || cells_[column] != kRightHalf) return;
  cells_[column - 1] = cells_[column] = U' ';
  set_style({column - 1, column + 1}, {});
}

std::vector<Line::Range> Line::wrap(std::size_t width) const {
  std::vector<Range> rows;
  std::size_t begin = 0;
  do {
    const std::size_t end = std::min(next_row(begin, width), cells_.size());
    rows.push_back({begin, end});
    begin = end;
  } while (begin < cells_.size());
  return rows;
}

std::size_t Line::next_row(std::size_t begin, std::size_t width) const {
  const std::size_t end = begin + width;
  return end < cells_.size() && cells_[end] == kRightHalf ? end - 1 : end;
}

Line Line::split_off(std::size_t column) {
  Line rest;
  rest.put_line(0, *this, column);
  erase_from(column);
  return rest;
}

void Line::put_line(std::size_t column, const Line& other, std::size_t from) {
  if (from >= other.columns()) return;
  make_room({column, column + other.columns() - from}, {});
  for (; from < other.columns(); ++from, ++column) {
    cells_[column] = other.cells_[from] == kTab ? U' ' : other.cells_[from];
    if (from < other.styles_.size()) set_style({column, column + 1}, other.styles_[from]);
    if ((cells_[column] & kMarked) != 0) marks_[column] = other.marks_.at(from);
  }
}

void Line::append_to(std::string& out, const Format& format, Range range) const {
  range.end = std::min(range.end, cells_.size());
  if (range.begin == 0) out += leading_marks_;
  if (!format.styled) {
    append_text(out, format.keep_tabs, range);
    return;
  }
  Style shown;
  while (range.begin < range.end) {
    Style wanted = range.begin < styles_.size() ? styles_[range.begin] : Style{};
    if (!wanted.foreground.is_set() && !wanted.background.is_set()) wanted.foreground = format.fallback;
    append_style_change(shown, wanted, out);
    shown = wanted;
    const std::size_t end = end_of_style(range);
    append_text(out, format.keep_tabs, {range.begin, end});
    range.begin = end;
  }
  append_style_change(shown, {}, out);
}

StyledText Line::styled_text() const {
  StyledText styled{leading_marks_};
  Style last;
  for (Range rest{0, cells_.size()}; rest.begin < rest.end;) {
    const Style style = rest.begin < styles_.size() ? styles_[rest.begin] : Style{};
    if (style != last) styled.spans.push_back({styled.text.size(), style});
    last = style;
    const std::size_t end = end_of_style(rest);
    append_text(styled.text, false, {rest.begin, end});
    rest.begin = end;
  }
  return styled;
}

void Line::assign(const StyledText& styled) {
  clear();
  Style style;
  auto span = styled.spans.begin();
  for (std::string_view rest = styled.text; !rest.empty();) {
    for (; span != styled.spans.end() && span->begin <= styled.text.size() - rest.size(); ++span) style = span->style;
    const char32_t character = take_character(rest);
    if (const std::size_t width = character_width(character); width > 0) {
      put(columns(), character, width, style);
    } else {
      put_mark(columns(), character);
    }
  }
}

// A column up to which the cells of `range` have the style of its first.
std::size_t Line::end_of_style(Range range) const {
  if (range.begin >= styles_.size()) return range.end;
  const std::size_t limit = std::min(range.end, styles_.size());
  std::size_t end = range.begin + 1;
  while (end < limit && styles_[end] == styles_[range.begin]) ++end;
  return end;
}

bool Line::is_whole_tab(Range range) const {
  const std::size_t stop = next_tab_stop(range.begin);
  return stop <= range.end &&
         std::all_of(cells_.data() + range.begin, cells_.data() + stop, [](char32_t cell) { return cell == kTab; });
}

void Line::append_text(std::string& out, bool keep_tabs, Range range) const {
  while (range.begin < range.end) {
    const char32_t* const first = cells_.data() + range.begin;
    if (*first < 0x80) {
      const char32_t* const last =
          std::find_if(first, cells_.data() + range.end, [](char32_t cell) { return cell >= 0x80; });
      const auto size = static_cast<std::size_t>(last - first);
      out.resize(out.size() + size);
      std::transform(first, last, &out[out.size() - size], [](char32_t cell) { return static_cast<char>(cell); });
      range.begin += size;
    } else if (keep_tabs && *first == kTab && is_whole_tab(range)) {
      out += '\t';
      range.begin = next_tab_stop(range.begin);
    } else {
      const char32_t character = *first & ~kMarked;
      if (character != kRightHalf) append_utf8(character == kTab ? U' ' : character, out);
      if ((*first & kMarked) != 0) out += marks_.at(range.begin);
      ++range.begin;
    }
  }
}

}  // namespace perdix::text
