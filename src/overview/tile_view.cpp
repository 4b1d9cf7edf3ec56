#include <algorithm>

#include "overview/sparkline.hpp"
#include "overview/stream_views.hpp"
#include "overview/theme.hpp"
#include "overview/wording.hpp"
#include "terminal/label.hpp"
#include "text/sanitizer.hpp"

namespace perdix::overview {
namespace {

using terminal::Region;

constexpr terminal::Size kSmallestTile{38, 7};
// A tile is best about this many times wider than it is high, in cells.
constexpr int kTileShape = 5;
constexpr int kTitleSparkline = 24;
constexpr int kShortestCall = 6;

void draw_title(const Region& row, const Stream& stream, bool selected, Time now) {
  row.fill(selected ? "━" : "─", selected ? theme::kKey : theme::kFaint);
  const std::string state = " " + state_text(stream.info, false) + " ";
  const std::string flag = stream.info.attention ? " ! " : "";
  const int room = std::max(row.columns() - 3 - columns_of(state + flag), std::min(row.columns() - 3, 10));
  int column = row.write(1, flag, theme::kAttention);
  text::Style name = name_style(*stream.source);
  name.attributes = text::Style::bold;
  column = row.write(column, " " + shortened(stream.source->title, room) + " ", selected ? theme::kSelected : name);
  column = row.write(column, selected ? state : state.substr(1), state_style(stream));
  const int left = row.columns() - column - 1;
  if (const auto metric = trend_words(stream.trend, left, std::clamp(left / 3, 8, kTitleSparkline)); !metric.empty()) {
    column = row.write(write_words(row, column, metric), " ");
  }

  const auto add = [&](const std::string& words, const text::Style& style) {
    if (column + columns_of(words) < row.columns()) column = row.write(column, words + " ", style);
  };
  if (const std::string unread = unread_text(stream); !unread.empty()) add(unread + " new", unread_style(stream));
  for (const std::string& pace : pace_texts(stream, now)) add(pace, theme::kFaint);
  const std::string call = call_text(stream);
  if (!call.empty() && column + std::min(columns_of(call), kShortestCall) <= row.columns()) {
    row.write(column, call + " ", theme::kNotice);
  }
}

// Only the last line wraps, since its end may be what is growing.
void draw_last_lines(const Region& region, const Lines& lines, const Look& look) {
  std::size_t end = lines.size();
  while (end > 0 && lines[end - 1].is_blank()) --end;
  if (end == 0) return;
  const auto room = static_cast<std::size_t>(region.rows());
  const std::vector<std::size_t> rows = wrap(lines[end - 1], region.columns());
  const std::size_t wrapped = std::min(rows.size(), room);
  int row = 0;
  for (std::size_t i = end - 1 - std::min(end - 1, room - wrapped); i + 1 < end; ++i) {
    LineView(lines[i], look).draw_cut(region.row(row++));
  }
  const LineView last(lines[end - 1], look);
  for (std::size_t i = rows.size() - wrapped; i < rows.size(); ++i) last.draw(region.row(row++), rows, i);
}

/// How many tiles go across and down: the fewest that hold all, and of those the best shaped.
terminal::Size grid_for(terminal::Size room, int count) {
  const terminal::Size most{std::max(room.columns / kSmallestTile.columns, 1),
                            std::max(room.rows / kSmallestTile.rows, 1)};
  terminal::Size best = most;
  int best_size = 0;
  for (int across = 1; across <= std::min(most.columns, count); ++across) {
    const int down = (count + across - 1) / across;
    const int size = std::min(room.columns / across, room.rows / down * kTileShape);
    if (down > most.rows || size <= best_size) continue;
    best = {across, down};
    best_size = size;
  }
  return best;
}

}  // namespace

void draw_tile(const Region& region, const Scene& scene, const Stream& stream, bool selected) {
  draw_title(region.row(0), stream, selected, scene.now);
  const Region body = region.part({0, 1, region.columns(), region.rows() - 1});
  if (body.rows() == 0 || body.columns() == 0) return;
  if (stream.info.definition.job == streams::Job::terminal && scene.draw_screen(stream.info, body)) {
    highlight_cells(body, scene.look);
  } else {
    draw_last_lines(body, stream.lines, scene.look);
  }
}

Grid tile_grid(terminal::Size size, int count) {
  const auto [across, down] = grid_for(size, count);
  return {.down = across, .across = 1, .page = across * down};
}

void draw_tiles(const Region& region, const Scene& scene) {
  const int count = static_cast<int>(scene.streams.size());
  const auto [across, down] = grid_for({region.columns(), region.rows()}, count);
  const int page = across * down;
  const int first = scene.selected / page * page;
  // Each tile but the last in its row has a rule on its right.
  const auto left = [&, across = across](int tile) { return tile * (region.columns() + 1) / across; };
  const auto top = [&, down = down](int tile) { return tile * region.rows() / down; };
  for (int i = 0; i < page && first + i < count; ++i) {
    const int x = i % across;
    const int y = i / across;
    const terminal::Rect tile{left(x), top(y), left(x + 1) - left(x) - 1, top(y + 1) - top(y)};
    draw_tile(region.part(tile), scene, *scene.streams[first + i], first + i == scene.selected);
    const Region rule = region.part({tile.column + tile.columns, tile.row, 1, tile.rows});
    rule.fill("│", theme::kFaint);
    rule.write(0, y == 0 ? "┬" : "┼", theme::kFaint);
  }
}

text::Style name_style(const Source& source) { return {.foreground = terminal::name_colour(source.title)}; }

text::Style state_style(const Stream& stream) {
  if (!stream.info.ending) return stream.info.silent_since ? theme::kNotice : theme::kLive;
  return stream.has_failed() ? theme::kFailed : theme::kFaint;
}

text::Style unread_style(const Stream& stream) {
  switch (stream.lines.unread_concern()) {
    case Concern::error: return theme::kError;
    case Concern::warning: return theme::kWarning;
    case Concern::marked: return theme::kMarked;
    default: return theme::kStrong;
  }
}

std::string unread_text(const Stream& stream) {
  if (stream.lines.unread() == 0 && !stream.has_unseen_gap) return {};
  return short_number(static_cast<double>(stream.lines.unread())) + (stream.has_unseen_gap ? "+" : "");
}

std::string long_quiet_text(const Stream& stream, Time now) {
  const std::optional<Time> since = stream.quiet_since();
  return since && *since + kLongQuiet <= now ? quiet_text(*since, now) : "";
}

std::vector<std::string> pace_texts(const Stream& stream, Time now) {
  const std::optional<streams::TokenPace> pace = token_pace(stream.info);
  std::vector<std::string> texts;
  if (const std::string quiet = long_quiet_text(stream, now); !quiet.empty()) texts.push_back("quiet " + quiet);
  if (!pace && stream.meter.rate() > 0) texts.push_back(short_number(stream.meter.rate()) + "B/s");
  if (pace && pace->per_second) texts.push_back(token_rate_text(stream.info) + " tok/s");
  if (pace && pace->seconds_to_first) texts.push_back(kFirstTokenHead + (" " + first_token_text(stream.info)));
  return texts;
}

std::string call_text(const Stream& stream) {
  return stream.info.attention && stream.info.checkpoint ? text::printable(stream.info.checkpoint->call) : "";
}

}  // namespace perdix::overview
