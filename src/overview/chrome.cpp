#include "overview/chrome.hpp"

#include <algorithm>

#include "overview/theme.hpp"
#include "overview/wording.hpp"
#include "text/width.hpp"

namespace perdix::overview {
namespace {

using terminal::Region;

constexpr std::string_view kDetach = "@";  // Stands for the detach key.
constexpr std::string_view kScroll = "#";  // And for the key that always scrolls back.
constexpr int kKeyColumns = 20;

constexpr Hint kHelp[] = {
    {"Tab  1 2 3", "the list, the tiles, the timeline"},
    {"↑ ↓ ← →  k j h l", "choose a stream or a line, or scroll"},
    {"PgUp PgDn  b Space", "a page back, a page on"},
    {"Home End  g G", "the first, the last; End follows new lines again"},
    {"Enter", "zoom: type into a live job, or read any other stream"},
    {kDetach, "come back from a zoom"},
    {"s", "the stream's history as scroll-back, a job's too"},
    {kScroll, "the same from a job's screen"},
    {"v  y", "there: select lines; copy them, the match or the page"},
    {"x  d", "kill the job, remove the stream; each asks first"},
    {"a", "the earliest NaN, then each stream that needs attention"},
    {"m  M", "mark the stream, or all that are listed, as looked at"},
    {"/  n N", "search; the next match, the one before"},
    {"f", "filter by name or text"},
    {"e", "only errors, warnings and highlights"},
    {"z", "fold lines that streams repeat, in the timeline"},
    {"Escape", "clear the search or the filter, or go back"},
    {"q", "go back, or quit; jobs go on"},
    {},
    {"!", "a bell, a notification, or a number that is not finite"},
    {"█▃▁×∞", "a metric's recent extremes; × is a NaN, ∞ an infinity"},
    {"NEW", "lines since you looked; red or yellow for trouble in them"},
    {"B/s", "bytes a second"},
    {"QUIET  3m", "time since a live stream's last output"},
    {"✗3", "ended with status 3"},
    {"* … skipped", "the view jumped ahead in a flood; history has it all"},
};

int columns_of_hint(const Hint& hint) { return columns_of(hint.key) + columns_of(hint.does) + 3; }

}  // namespace

int write_words(const Region& row, int column, std::span<const Words> all) {
  for (const Words& words : all) column = row.write(column, words.text, words.style);
  return column;
}

std::vector<Words> view_tabs(View shown) {
  std::vector<Words> tabs;
  for (const char* name : {" 1:list ", " 2:tiles ", " 3:timeline "}) {
    tabs.push_back({name, static_cast<View>(tabs.size()) == shown ? theme::kSelected : theme::kFaint});
  }
  return tabs;
}

void draw_top(const Region& row, const std::vector<Words>& left, const std::vector<Words>& facts) {
  const int column = write_words(row, 0, left);
  std::vector<const Words*> fitting;
  int start = row.columns();
  for (const Words& fact : facts) {
    if (start - columns_of(fact.text) - 2 < column) continue;
    start -= columns_of(fact.text) + 2;
    fitting.push_back(&fact);
  }
  for (const Words* fact : fitting) start = row.write(start + 1, fact->text, fact->style) + 1;
}

void draw_hints(const Region& row, std::span<const Hint> hints) {
  const std::size_t kept = hints.size() - std::min<std::size_t>(hints.size(), 2);
  int room = row.columns() + 1;
  for (const Hint& hint : hints.subspan(kept)) room -= columns_of_hint(hint);
  int column = 1;
  for (std::size_t i = 0; i < hints.size(); ++i) {
    if (i < kept) room -= columns_of_hint(hints[i]);
    if (i < kept && room < 0) continue;
    column = row.write(column, hints[i].key, theme::kKey);
    column = row.write(column + 1, hints[i].does, theme::kFaint) + 2;
  }
}

terminal::Point draw_prompt(const Region& row, std::string_view question, std::string_view typed) {
  int column = row.write(0, question, theme::kKey);
  column = row.write(column, text::keep_end(typed, static_cast<std::size_t>(std::max(row.columns() - column - 1, 0))));
  return {row.rect().column + std::min(column, row.columns() - 1), row.rect().row};
}

void draw_centred(const Region& region, std::string_view words, const text::Style& style) {
  region.row(region.rows() / 2).write(std::max((region.columns() - columns_of(words)) / 2, 0), words, style);
}

int draw_help(const Region& region, int first, std::string_view detach_key, std::string_view scroll_key) {
  first = std::min(first, std::max(static_cast<int>(std::size(kHelp)) - region.rows(), 0));
  int row = -first;
  for (const Hint& hint : kHelp) {
    const Region line = region.row(row++);
    line.write(1, hint.key == kDetach ? detach_key : hint.key == kScroll ? scroll_key : hint.key, theme::kKey);
    line.write(kKeyColumns + 1, hint.does);
  }
  return first;
}

}  // namespace perdix::overview
