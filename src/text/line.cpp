#include "text/line.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "utf8/utf8.hpp"

namespace perdix::text {
namespace {

// A line gives back any more room than this when it is cleared, so that one long line does not cost for ever.
constexpr std::size_t kKeptCells = 1024;

}  // namespace

std::size_t Line::written_columns(bool spaces) const {
  std::size_t end = cells_.size();
  while (end > 0 && (spaces ? cells_[end - 1] == kBlank : is_space(cells_[end - 1]))) --end;
  return end;
}

std::size_t Line::width_at(std::size_t column) const {
  if (cells_[column] == kRightHalf) return 0;
  return column + 1 < cells_.size() && cells_[column + 1] == kRightHalf ? 2 : 1;
}

bool Line::has_text(Range range) const {
  range.end = std::min(range.end, cells_.size());
  return range.begin < range.end && !std::all_of(cells_.data() + range.begin, cells_.data() + range.end, is_space);
}

char32_t* Line::claim(Range range, const Style& style) {
  if (range.begin == cells_.size()) {
    cells_.resize(range.end);
  } else {
    split_at(range.begin);
    split_at(range.end);
    if (cells_.size() < range.end) cells_.resize(range.end, kBlank);
  }
  if (!styles_.empty() || style != Style{}) set_style(range, style);
  return cells_.data() + range.begin;
}

void Line::put_wide(std::size_t column, char32_t character, const Style& style) {
  char32_t* const cells = claim({column, column + 2}, style);
  cells[0] = character;
  cells[1] = kRightHalf;
}

void Line::put_mark(std::size_t column, char32_t mark) {
  std::string* marks = &leading_marks_;
  if (column > 0) {
    if (cells_.size() < column) cells_.resize(column, kBlank);
    const std::size_t base = column - (cells_[column - 1] == kRightHalf ? 2 : 1);
    marks = &marks_[base];
    if ((cells_[base] & kMarked) == 0) marks->clear();
    cells_[base] |= kMarked;
  }
  const std::size_t before = marks->size();
  append_utf8(mark, *marks);
  if (marks->size() > kMaxMarkBytes) marks->resize(before);
}

void Line::put_tab(Range range, Colour background) {
  if (range.begin == range.end && range.begin == cells_.size()) {
    put_mark(range.begin, U'\t');  // At the screen's edge it moves nothing, but it still parts two words.
  } else if (range.begin < range.end && cells_.size() < range.end) {
    range.begin = std::max(range.begin, cells_.size());
    claim(range, {.background = background});
    std::fill(cells_.data() + range.begin, cells_.data() + range.end, kInTab);
    cells_.back() = kTabEnd;
  }
}

void Line::put_line(std::size_t column, const Line& other, Range range) {
  if (column == 0 && range.begin == 0) leading_marks_ = other.leading_marks_;
  range.end = std::min(range.end, other.columns());
  if (range.begin >= range.end) return;
  const std::size_t end = column + range.end - range.begin;
  claim({column, end}, {});
  std::copy(other.cells_.data() + range.begin, other.cells_.data() + range.end, cells_.data() + column);
  if (const std::size_t styled = std::min(range.end, other.styles_.size()); range.begin < styled) {
    styles_.resize(std::max(styles_.size(), column + styled - range.begin));
    std::copy(other.styles_.data() + range.begin, other.styles_.data() + styled, styles_.data() + column);
  }
  for (auto marks = other.marks_.lower_bound(range.begin); marks != other.marks_.lower_bound(range.end); ++marks) {
    marks_[column + marks->first - range.begin] = marks->second;
  }
  if (other.width_at(range.begin) == 0) cells_[column] = kBlank;
  if (other.width_at(range.end - 1) == 2) cells_[end - 1] = kBlank;
}

void Line::guard(Range range) {
  for (std::size_t column = range.begin; column < range.end; ++column) {
    if (cells_[column] != kRightHalf) cells_[column] |= kGuarded;
  }
}

void Line::erase(Range range, Colour background) {
  if (range.begin >= range.end) return;
  if (range.begin == 0) leading_marks_.clear();
  claim(range, {.background = background});
  std::fill(cells_.data() + range.begin, cells_.data() + range.end, kBlank);
}

void Line::erase_from(std::size_t column) {
  if (column == 0) leading_marks_.clear();
  if (column >= cells_.size()) return;
  split_at(column);
  cells_.resize(column);
  styles_.resize(std::min(styles_.size(), column));
}

void Line::clear() {
  erase_from(0);
  if (!marks_.empty()) marks_.clear();
  if (cells_.capacity() <= kKeptCells) return;
  cells_.shrink_to_fit();
  styles_.shrink_to_fit();
}

void Line::set_style(Range range, const Style& style) {
  if (styles_.size() < range.end && style != Style{}) styles_.resize(range.end);
  const std::size_t end = std::min(range.end, styles_.size());
  if (range.begin < end) std::fill(styles_.data() + range.begin, styles_.data() + end, style);
}

// Blanks a wide character that lies across the left edge of `column`.
void Line::split_at(std::size_t column) {
  if (column >= cells_.size() || cells_[column] != kRightHalf) return;
  cells_[column - 1] = cells_[column] = kBlank;
  set_style({column - 1, column + 1}, {.background = style_at(column).background});
}

std::vector<Line::Range> Line::wrap(std::size_t width) const {
  std::vector<Range> rows;
  std::size_t begin = 0;
  do {
    std::size_t end = std::min(begin + width, cells_.size());
    if (end < cells_.size() && cells_[end] == kRightHalf) --end;
    rows.push_back({begin, end});
    begin = end;
  } while (begin < cells_.size());
  return rows;
}

void Line::append_to(std::string& out, const Format& format, Range range) const {
  range.end = std::min(range.end, cells_.size());
  if (range.begin == 0) out += leading_marks_;
  if (!format.styled || (styles_.empty() && !format.fallback.is_set())) {
    append_text(out, format.keep_tabs, range);
    return;
  }
  Style shown;
  while (range.begin < range.end) {
    Style wanted = style_at(range.begin);
    if (!wanted.foreground.is_set() && !wanted.background.is_set()) wanted.foreground = format.fallback;
    append_style_change(shown, wanted, out);
    shown = wanted;
    const std::size_t end = end_of_style(range);
    append_text(out, format.keep_tabs, {range.begin, end});
    range.begin = end;
  }
  append_style_change(shown, {}, out);
}

StyledText Line::styled_text(std::size_t columns) const {
  StyledText styled{leading_marks_};
  Style last;
  for (Range rest{0, std::min(columns, cells_.size())}; rest.begin < rest.end;) {
    const Style style = style_at(rest.begin);
    if (style != last) styled.spans.push_back({styled.text.size(), style});
    last = style;
    const std::size_t end = end_of_style(rest);
    append_text(styled.text, false, {rest.begin, end});
    rest.begin = end;
  }
  return styled;
}

// A column up to which the cells of `range` have the style of its first.
std::size_t Line::end_of_style(Range range) const {
  if (range.begin >= styles_.size()) return range.end;
  const std::size_t limit = std::min(range.end, styles_.size());
  std::size_t end = range.begin + 1;
  while (end < limit && styles_[end] == styles_[range.begin]) ++end;
  return end;
}

void Line::append_text(std::string& out, bool keep_tabs, Range range) const {
  const char32_t* const start = cells_.data() + range.begin;
  const char32_t* const end = cells_.data() + range.end;
  while (range.begin < range.end) {
    const char32_t* const first = cells_.data() + range.begin;
    const char32_t* last = first + 1;
    if (*first < 0x80) {
      // Most lines are all ASCII, which is quicker to confirm than to search.
      const bool is_ascii = first == start && std::accumulate(first, end, char32_t{0}, std::bit_or()) < 0x80;
      last = is_ascii ? end : std::find_if(first, end, [](char32_t cell) { return cell >= 0x80; });
      const auto size = static_cast<std::size_t>(last - first);
      out.resize(out.size() + size);
      std::transform(first, last, &out[out.size() - size], [](char32_t cell) { return static_cast<char>(cell); });
    } else if (*first == kInTab) {
      last = std::find_if(first, end, [](char32_t cell) { return cell != kInTab; });
      if (!keep_tabs || last == end || (*last & ~kMarked) != kTabEnd) out.append(last - first, ' ');
    } else {
      append_cell(out, keep_tabs, range.begin);
    }
    range.begin += last - first;
  }
}

void Line::append_cell(std::string& out, bool keep_tabs, std::size_t column) const {
  const char32_t character = cells_[column] & ~(kMarked | kGuarded);
  if (is_space(character)) {
    out += keep_tabs && character == kTabEnd ? '\t' : ' ';
  } else if (character != kRightHalf) {
    append_utf8(character, out);
  }
  if ((cells_[column] & kMarked) == 0) return;
  for (const char byte : marks_.at(column)) {
    if (keep_tabs || byte != '\t') out += byte;
  }
}

}  // namespace perdix::text
