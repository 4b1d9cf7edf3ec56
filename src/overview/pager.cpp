#include "overview/pager.hpp"

#include <algorithm>
#include <utility>

#include "overview/stream_views.hpp"
#include "overview/theme.hpp"
#include "overview/wording.hpp"
#include "streams/name.hpp"

namespace perdix::overview {
namespace {

using terminal::Region;

// Around a label: the mark before it, and the rule after it.
constexpr int kLabelFrame = 4;
// What a fold of ranks adds to a label: `rank12` becomes `rank{12-15}`.
constexpr int kFoldColumns = 5;
constexpr int kNarrowestLabelled = 12;

void emphasize(const Region& region, bool is_selected) {
  const terminal::Rect rect = region.rect();
  for (int row = 0; row < rect.rows; ++row) {
    for (int column = 0; column < rect.columns; ++column) {
      terminal::Cell cell = region.canvas().at(rect.column + column, rect.row + row);
      if (is_selected) cell.style.attributes ^= text::Style::inverse;
      if (!is_selected) cell.style.underline = 1;
      if (cell.width > 0) region.put(column, row, cell.text, cell.width, cell.style);
    }
  }
}

}  // namespace

std::optional<Item> Pager::item(Number number) const {
  if (number < first()) return Item{&preface_};
  return item_at(timeline_, static_cast<Timeline::Number>(number), line_filter_);
}

Pager::Layout Pager::lay_out(Item item) const {
  Layout layout{std::move(item)};
  const int room = std::max(columns_ - margin_, 1);
  layout.rows = wrap(*layout.item.entry, room);
  if (margin_ == 0) return layout;
  layout.label = label_of(layout.item.sources, labels_.hosts);
  if (layout.item.sources.size() > 1 && columns_of(layout.label) > margin_ - kLabelFrame) {
    layout.label_rows = wrap(layout.label, room);
  }
  return layout;
}

int Pager::height(Number number) const {
  std::optional<Item> shown = item(number);
  return shown ? lay_out(std::move(*shown)).height() : 0;
}

Pager::Position Pager::back(Position from, int rows) const {
  from.row -= rows;
  while (from.row < 0 && from.number > begin()) from.row += height(--from.number);
  return {from.number, std::max(from.row, 0)};
}

Pager::Position Pager::forward(Position from, int rows) const {
  for (from.row += rows; from.number < end(); ++from.number) {
    const int passed = height(from.number);
    if (from.row < passed) return from;
    from.row -= passed;
  }
  return {end(), 0};
}

std::optional<Pager::Number> Pager::next(Number from, int direction) const {
  for (from += direction; from >= first() && from < end(); from += direction) {
    if (item(from)) return from;
  }
  return std::nullopt;
}

std::optional<Pager::Number> Pager::last_on_screen() const {
  return next(std::min(forward(top(), rows_ - 1).number + 1, end()), -1);
}

const Entry* Pager::current() const {
  const std::optional<Number> number = mark_ && *mark_ >= begin() ? mark_ : last_on_screen();
  const std::optional<Item> shown = number ? item(*number) : std::nullopt;
  if (shown && shown->entry->source) return shown->entry;
  return timeline_.growing().empty() ? nullptr : timeline_.growing().back().get();
}

void Pager::stay_at(Position top) {
  top_ = top;
  timeline_.hold(
      static_cast<Timeline::Number>(std::max<Number>(std::min(top.number, selection_.value_or(top.number)), 0)));
}

void Pager::follow() {
  top_.reset();
  mark_.reset();
  selection_.reset();
  timeline_.hold(std::nullopt);
}

void Pager::go_to_start() {
  mark_.reset();
  stay_at({begin(), 0});
}

void Pager::scroll(int rows) {
  shift(rows);
  if (top() >= last_top()) follow();
}

void Pager::shift(int rows) {
  const Position wanted = rows < 0 ? back(top(), -rows) : forward(top(), rows);
  stay_at(wanted);
  if (mark_ && (*mark_ < wanted.number || mark_ > last_on_screen())) mark_.reset();
}

int Pager::reach(int rows) const {
  const Position from = top();
  if (rows < 0) {
    int above = from.number < first() ? -height(from.number) + from.row : from.row;
    for (Number number = from.number; above < -rows && number > first();) above += height(--number);
    return std::max(-above, rows);
  }
  int below = -from.row - rows_;
  for (Number number = from.number; below < rows && number < end(); ++number) below += height(number);
  return std::clamp(below, 0, rows);
}

void Pager::take_size_of(const Pager& other) {
  columns_ = other.columns_;
  rows_ = other.rows_;
}

void Pager::reveal(Position first, int rows) {
  const Position lowest = back({first.number, first.row + std::min(rows, rows_)}, rows_);
  stay_at(std::clamp(top(), std::min(lowest, first), first));
}

void Pager::move_mark(int direction) {
  if (mark_ < begin()) mark_.reset();
  if (!mark_ && direction > 0 && is_following()) return;
  const std::optional<Number> wanted = mark_ ? next(*mark_, direction) : last_on_screen();
  if (wanted) {
    mark_ = wanted;
    reveal({*wanted, 0}, height(*wanted));
  } else if (direction > 0) {
    follow();
  } else if (mark_) {
    stay_at({begin(), 0});
  }
}

bool Pager::mark_if_found(Number number) {
  const std::optional<Item> shown = item(number);
  if (!shown || !line_filter_.search.matches(shown->entry->text())) return false;
  const Matches found = line_filter_.search.find(shown->entry->text());
  const Layout layout = lay_out(*shown);
  const auto after = std::ranges::upper_bound(layout.rows, found.empty() ? 0 : found[0].begin);
  const Position place{number, static_cast<int>(after - layout.rows.begin()) - 1};
  const bool is_on_screen = place >= top() && place < forward(top(), rows_);
  stay_at(is_on_screen ? top() : std::min(back(place, rows_ / 2), last_top()));
  mark_ = number;
  return true;
}

Pager::Number Pager::search_start(int direction, bool takes_mark) const {
  if (mark_ >= first()) return *mark_ + (takes_mark ? 0 : direction);
  return direction < 0 ? last_on_screen().value_or(end() - 1) : top_line();
}

bool Pager::find_from(Number from, int direction) {
  from = direction < 0 ? std::min(from, end() - 1) : std::max(from, first());
  for (; from >= first() && from < end(); from += direction) {
    if (mark_if_found(from)) return true;
  }
  return false;
}

bool Pager::find(int direction) {
  if (find_from(search_start(direction, false), direction)) return true;
  if (find_from(direction < 0 ? end() : first(), direction)) return true;
  return std::ranges::any_of(timeline_.growing(), [&](const EntryPtr& entry) {
    return passes(line_filter_, *entry, true) && line_filter_.search.matches(entry->text());
  });
}

void Pager::begin_selection() {
  std::optional<Number> line = mark_ >= first() ? mark_ : last_on_screen();
  const auto has_nothing_to_copy = [&](Number number) {
    const Entry& entry = *timeline_.at(static_cast<Timeline::Number>(number));
    return entry.is_note || entry.is_blank();
  };
  while (!mark_ && line && *line > top_line() && has_nothing_to_copy(*line)) line = next(*line, -1);
  if (!line) return;
  selection_ = mark_ = line;
  stay_at(top());
}

bool Pager::extend_selection(int lines) {
  const int direction = lines < 0 ? -1 : 1;
  for (std::optional<Number> line; lines != 0 && (line = next(*mark_, direction)); lines -= direction) mark_ = line;
  reveal({*mark_, 0}, height(*mark_));
  return lines == 0;
}

void Pager::end_selection() {
  selection_.reset();
  mark_.reset();
}

bool Pager::is_selected(Number line) const {
  return selection_ && std::min(*selection_, *mark_) <= line && line <= std::max(*selection_, *mark_);
}

Pager::Excerpt Pager::excerpt() const {
  const bool has_mark = mark_ >= first();
  const Number one = has_mark ? *mark_ : top_line();
  const Number other = has_mark ? selection_.value_or(one) : last_on_screen().value_or(one);
  Excerpt excerpt;
  for (Number number = std::min(one, other); number <= std::max(one, other) && number < end(); ++number) {
    const std::optional<Item> shown = item(number);
    if (!shown || (shown->entry->is_note && !shown->entry->is_gap)) continue;
    const std::string& text = shown->entry->text();
    if (excerpt.lines++ > 0) excerpt.text += '\n';
    if (shown->entry->is_gap) excerpt.text += "* ";
    excerpt.text.append(text, 0, text.find_last_not_of(' ') + 1);
  }
  for (; excerpt.text.ends_with('\n'); --excerpt.lines) excerpt.text.pop_back();
  return excerpt;
}

// The ones written last, by name so that they keep their places.
std::vector<Pager::Layout> Pager::lay_out_growing(int room, std::size_t& left_out) const {
  std::vector<const Entry*> entries;
  for (const EntryPtr& entry : timeline_.growing()) {
    if (passes(line_filter_, *entry, true)) entries.push_back(entry.get());
  }
  const auto most = static_cast<std::size_t>(room);
  left_out = entries.size() > most ? entries.size() - std::max<std::size_t>(most - 1, 1) : 0;
  entries.erase(entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(left_out));
  std::ranges::sort(entries, [](const Entry* a, const Entry* b) {
    const std::string& title = a->source->title;
    return title == b->source->title ? a->row < b->row : streams::natural_less(title, b->source->title);
  });
  std::vector<Layout> layouts;
  layouts.reserve(entries.size());
  for (const Entry* entry : entries) layouts.push_back(lay_out({entry, {entry->source.get()}}));
  return layouts;
}

bool Pager::draw(const Region& region, const Highlighter& highlighter, Labels labels) {
  labels_ = labels;
  columns_ = region.columns();
  const int widest = labels.columns + (line_filter_.folds ? kFoldColumns : 0);
  const bool has_labels = timeline_.is_merged() && columns_ >= kNarrowestLabelled;
  margin_ = has_labels ? std::min(widest, columns_ * 2 / 5) + kLabelFrame : 0;

  const int room = std::max(region.rows() / 2, 1);
  std::size_t left_out = 0;
  const std::vector<Layout> growing = lay_out_growing(room, left_out);
  const int each = growing.empty() ? 0 : std::max(room / static_cast<int>(growing.size()), 1);
  rows_ = region.rows() - (left_out > 0 ? 1 : 0);
  for (const Layout& layout : growing) rows_ -= std::min(layout.height(), each);
  rows_ = std::max(rows_, 0);

  const Look look{highlighter, line_filter_.search};
  int row = 0;
  for (Position at = forward(top(), 0); at.number < end() && row < rows_; at = {at.number + 1, 0}) {
    std::optional<Item> shown = item(at.number);
    if (!shown) continue;
    const Region rest = region.part({0, row, columns_, rows_ - row});
    const int count = draw_rows(rest, lay_out(std::move(*shown)), at.row, look, at.number == mark_);
    if (is_selected(at.number) || (at.number == mark_ && !timeline_.is_merged())) {
      emphasize(rest.part({0, 0, columns_, count}), selection_.has_value());
    }
    row += count;
  }
  for (const Layout& layout : growing) {
    row += draw_rows(region.part({0, row, columns_, each}), layout, std::max(layout.height() - each, 0), look, false);
  }
  if (left_out > 0)
    region.row(row).write(margin_, "and " + std::to_string(left_out) + " more unfinished", theme::kFaint);
  rows_ = std::max(rows_, 1);
  return row > 0;
}

int Pager::draw_rows(const Region& region, const Layout& layout, int first, const Look& look, bool marked) const {
  const LineView line(*layout.item.entry, look);
  const auto& sources = layout.item.sources;
  const int count = std::min(layout.height() - first, region.rows());
  for (int i = 0; i < count; ++i) {
    const Region row = region.row(i);
    const std::size_t index = static_cast<std::size_t>(first) + static_cast<std::size_t>(i);
    if (index < layout.rows.size()) {
      line.draw(row.from(margin_), layout.rows, index);
    } else {
      const std::size_t part = index - layout.rows.size();
      const std::size_t from = layout.label_rows[part];
      const std::size_t to = part + 1 < layout.label_rows.size() ? layout.label_rows[part + 1] : layout.label.size();
      row.write(margin_, std::string_view(layout.label).substr(from, to - from), theme::kFaint);
    }
    if (margin_ == 0) continue;
    row.write(margin_ - 2, "│", theme::kFaint);
    if (i > 0 || sources.empty()) continue;
    const int room = margin_ - kLabelFrame;
    const std::string label = layout.label_rows.empty() ? layout.label : "×" + std::to_string(sources.size());
    const text::Style style = sources.size() > 1 ? theme::kStrong : name_style(*sources[0]);
    if (marked) row.write(0, "›", theme::kKey);
    row.write(1, shortened(label, room), marked ? theme::kSelected : style);
  }
  return count;
}

}  // namespace perdix::overview
