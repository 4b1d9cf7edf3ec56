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

void draw_ellipsis(const Region& region) { region.write(region.columns() - 1, text::kEllipsis, theme::kFaint); }

}  // namespace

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

LineView::LineView(const Entry& entry, const Look& look) : entry_(entry) {
  highlights_.push_back({look.search.find(entry.text()), theme::kFound});
  if (entry.is_note || entry.concern == Concern::none) return;
  highlights_.push_back({look.highlighter.find(entry.text(), Concern::marked), theme::kMarked});
  highlights_.push_back({look.highlighter.find(entry.text(), Concern::error), theme::kError});
  highlights_.push_back({look.highlighter.find(entry.text(), Concern::warning), theme::kWarning});
}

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
  for (const auto& [matches, style] : highlights_) {
    if (std::ranges::any_of(matches, [&](auto match) { return match.begin <= byte && byte < match.end; })) return style;
  }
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
