#include "overview/line_view.hpp"

#include <algorithm>

#include "overview/theme.hpp"
#include "terminal/label.hpp"
#include "text/width.hpp"

namespace perdix::overview {
namespace {

using terminal::Region;
using text::Style;

constexpr std::string_view kNoteMark = "* ";

std::size_t end_of_words(std::string_view text) { return text.find_last_not_of(' ') + 1; }

text::Colour tint(Concern concern) {
  if (concern == Concern::error) return theme::kRed;
  return concern == Concern::warning ? theme::kYellow : text::Colour{};
}

// The first that covers a byte counts.
std::vector<Highlight> find_highlights(std::string_view text, const Look& look, bool may_concern) {
  std::vector<Highlight> highlights{{look.search.find(text), theme::kFound}};
  if (!may_concern) return highlights;
  highlights.push_back({look.highlighter.find(text, Concern::marked), theme::kMarked});
  highlights.push_back({look.highlighter.find(text, Concern::error), theme::kError});
  highlights.push_back({look.highlighter.find(text, Concern::warning), theme::kWarning});
  return highlights;
}

const Style* highlight_at(const std::vector<Highlight>& highlights, std::size_t byte) {
  for (const Highlight& highlight : highlights) {
    for (const auto& [begin, end] : highlight.matches) {
      if (begin <= byte && byte < end) return &highlight.style;
    }
  }
  return nullptr;
}

void draw_ellipsis(const Region& region) { region.write(region.columns() - 1, text::kEllipsis, theme::kFaint); }

}  // namespace

void highlight_cells(const Region& region, const Look& look) {
  const terminal::Rect rect = region.rect();
  for (int row = 0; row < rect.rows; ++row) {
    std::string text;
    std::vector<std::size_t> starts;  // Of each column's bytes.
    for (int column = 0; column < rect.columns; ++column) {
      starts.push_back(text.size());
      text += region.canvas().at(rect.column + column, rect.row + row).text;
    }
    text.resize(end_of_words(text));
    const std::vector<Highlight> highlights = find_highlights(text, look, true);
    for (int column = 0; column < rect.columns; ++column) {
      const Style* const style = highlight_at(highlights, starts[column]);
      if (style == nullptr) continue;
      const terminal::Cell cell = region.canvas().at(rect.column + column, rect.row + row);
      if (cell.width > 0) region.put(column, row, cell.text, cell.width, *style);
    }
  }
}

std::vector<std::size_t> wrap(std::string_view text, int columns, int indent) {
  text = text.substr(0, end_of_words(text));
  std::vector<std::size_t> rows{0};
  int column = indent;
  std::size_t word = 0;  // Where the last word began, and in which column.
  int word_column = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t at = text.size() - rest.size();
    int width = 0;
    const bool is_space = terminal::take_cell(rest, width) == " ";
    // A space may hang over the edge.
    if (column + width > columns + (is_space ? 1 : 0) && column > 0) {
      const bool between_words = word > rows.back() && word_column > columns / 2;
      rows.push_back(between_words ? word : at);
      column = between_words ? column - word_column : 0;
    }
    column += width;
    if (is_space) {
      word = at + 1;
      word_column = column;
    }
  }
  return rows;
}

std::vector<std::size_t> wrap(const Entry& entry, int columns) {
  const std::size_t indent = entry.is_note ? kNoteMark.size() : terminal::tags_columns(entry.level, entry.role);
  return wrap(entry.text(), columns, static_cast<int>(indent));
}

LineView::LineView(const Entry& entry, const Look& look)
    : entry_(entry),
      highlights_(find_highlights(entry.text(), look, !entry.is_note && entry.concern != Concern::none)) {}

void LineView::draw(const Region& region, const std::vector<std::size_t>& rows, std::size_t row) const {
  const std::size_t end = row + 1 < rows.size() ? rows[row + 1] : entry_.text().size();
  draw_bytes(region.from(row == 0 ? draw_tags(region) : 0), rows[row], end, false);
}

void LineView::draw_cut(const Region& region) const {
  if (!draw_bytes(region.from(draw_tags(region)), 0, end_of_words(entry_.text()), false)) draw_ellipsis(region);
}

void LineView::draw_brief(const Region& region) const {
  if (!draw_bytes(region, 0, end_of_words(entry_.text()), true)) draw_ellipsis(region);
}

int LineView::draw_tags(const Region& region) const {
  if (entry_.is_note) return region.write(0, kNoteMark, style_at(0));
  if (entry_.is_blank()) return 0;
  int column = 0;
  for (const terminal::Tag& tag : {terminal::tag_of(entry_.level), terminal::tag_of(entry_.role)}) {
    column = region.write(column, tag.text, tag.style);
  }
  return column;
}

bool LineView::draw_bytes(const Region& region, std::size_t begin, std::size_t end, bool squeeze) const {
  int column = 0;
  bool after_space = true;
  for (std::string_view rest = std::string_view(entry_.text()).substr(begin, end - begin); !rest.empty();) {
    const std::size_t at = end - rest.size();
    int width = 0;
    const std::string_view character = terminal::take_cell(rest, width);
    if (width == 0 || (squeeze && after_space && character == " ")) continue;
    if (column + width > region.columns()) return false;
    after_space = character == " ";
    region.put(column, 0, character, width, style_at(at));
    column += width;
  }
  return true;
}

Style LineView::style_at(std::size_t byte) const {
  if (const Style* const highlight = highlight_at(highlights_, byte)) return *highlight;
  if (entry_.is_note) {
    return entry_.concern == Concern::none ? theme::kFaint : Style{tint(entry_.concern), {}, {}, Style::bold};
  }
  const auto& spans = entry_.styled.spans;
  const auto next = std::ranges::upper_bound(spans, byte, {}, &text::StyledText::Span::begin);
  Style style = next == spans.begin() ? Style{} : std::prev(next)->style;
  if (!style.foreground.is_set() && !style.background.is_set()) style.foreground = tint(entry_.concern);
  if (entry_.level == Level::error) style.attributes |= Style::bold;
  return style;
}

}  // namespace perdix::overview
