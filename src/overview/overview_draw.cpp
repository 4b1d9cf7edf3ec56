// The overview's state as cells.
#include <algorithm>
#include <iterator>

#include "overview/alarm_view.hpp"
#include "overview/overview.hpp"
#include "overview/sparkline.hpp"
#include "overview/theme.hpp"
#include "overview/wording.hpp"
#include "text/sanitizer.hpp"

namespace perdix::overview {
namespace {

using terminal::Region;

constexpr int kRowsForHeader = 5;
constexpr int kRowsForKeys = 3;
constexpr int kRowsBelowAlarm = 2;
constexpr int kZoomSparkline = 48;
constexpr int kMetricRoom = 20;
constexpr int kPaceRoom = 8;
constexpr std::string_view kLeftOut = "older ended streams may be left out; attach by name, or see perdix ls -a";

constexpr Hint kStreamKeys[] = {{"Enter", "zoom"}, {"Tab", "view"},  {"a", "next !"}, {"/", "search"},
                                {"f", "filter"},   {"s", "history"}, {"e", "errors"}, {"m", "mark read"},
                                {"?", "help"},     {"q", "quit"}};
constexpr Hint kTimelineKeys[] = {{"Enter", "zoom"}, {"Tab", "view"}, {"z", "fold"}, {"/", "search"}, {"f", "filter"},
                                  {"↑↓", "scroll"},  {"e", "errors"}, {"?", "help"}, {"q", "quit"}};
constexpr Hint kTextKeys[] = {{"↑↓", "scroll"}, {"End", "follow"}, {"/", "search"}, {"n", "next"},
                              {"f", "filter"},  {"e", "errors"},   {"?", "help"},   {"q", "leave"}};
constexpr Hint kHelpKeys[] = {{"↑↓", "scroll"}, {"q", "back"}};

std::string waiting_for(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return "waiting for streams; perdix run -d -- COMMAND starts one";
  std::string words = "waiting for";
  for (const std::string& pattern : patterns) words += " " + text::printable(pattern);
  return words;
}

/// Adds a metric and the pace to a zoom's title, and leaves room for the facts. Where there is little, the metric
/// displaces the pace, and then the count of other streams' flags.
void add_figures(std::vector<Words>& title, const Stream& stream, const Trend& trend, int columns,
                 const std::vector<Words>& facts) {
  int room = columns - 1;
  for (const Words& words : title) room -= columns_of(words.text);
  for (const Words& fact : facts) {
    const int left = room - columns_of(fact.text) - 2;
    if (left >= kMetricRoom || fact.style != theme::kAttention) room = left;
  }
  const bool shows_pace = trend.empty() || room >= kMetricRoom + kPaceRoom;
  const std::vector<Words> metric = trend_words(trend, shows_pace ? room - kPaceRoom : room, kZoomSparkline);
  if (!metric.empty()) title.push_back({" ", {}});
  std::ranges::copy(metric, std::back_inserter(title));
  if (!shows_pace) return;
  for (const std::string& pace : pace_texts(stream)) title.push_back({" " + pace, theme::kFaint});
}

}  // namespace

std::optional<terminal::Point> Overview::draw(terminal::Canvas& canvas, const DrawScreen& draw_screen) {
  const Region all(canvas, canvas.bounds());
  const int header = all.rows() >= kRowsForHeader ? 1 : 0;
  const int keys = all.rows() >= kRowsForKeys || prompt_ ? 1 : 0;
  const int notice = header > 0 && !text_ && !help_ && board_.may_lack_ended() ? 1 : 0;
  const int room = all.rows() - header - keys - notice;
  const int alarm = draw_first_alarm(all.part({0, header, all.columns(), std::max(room - kRowsBelowAlarm, 0)}));
  const Region body = all.part({0, header + alarm, all.columns(), room - alarm});
  body_ = {body.columns(), body.rows()};
  if (notice > 0) all.row(header + room).write(1, kLeftOut, theme::kFaint);
  if (body.rows() > 0 && body.columns() > 0) draw_body(body, draw_screen);
  if (header > 0) draw_header(all.row(0));
  const Region last = all.row(all.rows() - keys);
  if (prompt_) return draw_prompt(last, prompt_->filters ? " filter: " : " search: ", prompt_->typed);
  draw_keys(last);
  return std::nullopt;
}

int Overview::draw_first_alarm(const Region& room) {
  if (help_) return 0;
  if (!text_) return draw_alarm(room, earliest_alarm(board_.streams()));
  const Stream* const stream = zoomed();
  if (stream == nullptr || stream->first_alarm() == nullptr) return 0;
  // A zoom shows the stream's own, and must not pass it off as the first of all.
  return draw_alarm(room, {stream, 0});
}

void Overview::draw_body(const Region& body, const DrawScreen& draw_screen) {
  const std::string nothing_passes = "nothing passes the filter; Escape clears it";
  if (help_) {
    help_ = draw_help(body, *help_, terminal::key_name(options_.detach_key));
  } else if (text_) {
    draw_text(body);
  } else if (view_ == View::timeline) {
    labels_.hosts = board_.has_several_hosts();
    for (const Stream* stream : board_.streams()) {
      const int host = labels_.hosts ? columns_of(stream->source->host) + 1 : 0;
      labels_.columns = std::max(labels_.columns, host + columns_of(stream->source->title));
    }
    const bool is_whole =
        board_.timeline().begin() == 0 && std::ranges::none_of(board_.streams(), &Stream::begins_late);
    timeline_.set_preface(is_whole ? "" : "earlier lines: zoom into a stream, or use perdix cat");
    if (timeline_.draw(body, highlighter_, labels_)) return;
    const std::string no_lines = board_.streams().empty() ? waiting_for(options_.patterns) : "no lines yet";
    draw_centred(body, line_filter_.is_filtering() ? nothing_passes : no_lines);
  } else if (listed_.empty()) {
    draw_centred(body, board_.streams().empty() ? waiting_for(options_.patterns) : nothing_passes);
  } else {
    const Scene scene{listed_, selected_, {highlighter_, line_filter_.search}, draw_screen};
    view_ == View::list ? draw_list(body, scene) : draw_tiles(body, scene);
  }
}

void Overview::draw_text(const Region& body) {
  const Stream* const stream = text_->board->find(text_->info.key);
  const bool is_cut = text_->board->timeline().begin() > 0 || (stream != nullptr && stream->begins_late);
  text_->pager.set_preface(is_cut ? "the scroll-back stops here; perdix cat has the rest" : "");
  if (text_->pager.draw(body, highlighter_, {})) return;
  if (text_->line_filter.is_filtering()) draw_centred(body, "no line passes the filter");
}

void Overview::draw_header(const Region& row) {
  if (!text_) {
    draw_top(row, view_tabs(view_), facts());
    return;
  }
  std::vector<Words> title{
      {" " + shortened(text::printable(text_->info.title()), row.columns() / 2) + " ", theme::kSelected}};
  const std::vector<Words> right = facts();
  if (const Stream* const stream = zoomed()) {
    title.push_back({" " + state_text(stream->info, false), state_style(*stream)});
    // The zoom's own board reaches further back.
    const Stream* const own = text_->board->find(text_->info.key);
    const Trend& trend = own != nullptr && !own->trend.empty() ? own->trend : stream->trend;
    add_figures(title, *stream, trend, row.columns(), right);
  }
  draw_top(row, title, right);
}

std::vector<Words> Overview::facts() {
  std::vector<Words> facts;
  const auto count = [&](const auto& condition) { return std::ranges::count_if(board_.streams(), condition); };
  const auto add = [&](std::ptrdiff_t number, const std::string& words, const text::Style& style) {
    if (number > 0) facts.push_back({std::to_string(number) + words, style});
  };
  if (!connected_) facts.push_back({"perdixd has stopped", theme::kFailed});
  if (!line_filter().filter.empty())
    facts.push_back({"filter " + shortened(line_filter().filter.typed(), 16), theme::kNotice});
  if (line_filter().only_concerns) facts.push_back({"errors only", theme::kNotice});
  if (const Pager* const lines = pager(); lines != nullptr && !lines->is_following()) {
    const bool is_paused = (text_ ? *text_->board : board_).timeline().is_full();
    facts.push_back({std::string(is_paused ? "paused" : "scrolled") + ": End follows", theme::kNotice});
  }
  const std::ptrdiff_t flagged = count([](const Stream* stream) { return stream->info.attention; });
  if (flagged > 0) {
    facts.push_back(
        {" " + std::to_string(flagged) + (flagged == 1 ? " needs" : " need") + " attention ", theme::kAttention});
  }
  if (text_) return facts;

  if (view_ == View::timeline && line_filter_.folds) facts.push_back({"folded", theme::kKey});
  const int page = grid().page;
  if (const int listed = static_cast<int>(listed_.size()); view_ != View::timeline && listed > page) {
    const int pages = (listed + page - 1) / page;
    facts.push_back({"page " + std::to_string((selected_ / page) + 1) + "/" + std::to_string(pages), {}});
  }
  add(count([](const Stream* stream) { return !stream->info.ending; }), " live", theme::kLive);
  add(count([](const Stream* stream) { return stream->has_failed(); }), " failed", theme::kFailed);
  add(count([](const Stream* stream) { return stream->info.ending && !stream->has_failed(); }), " ended",
      theme::kFaint);
  return facts;
}

void Overview::draw_keys(const Region& row) const {
  if (!message_.empty()) {
    row.write(1, message_, theme::kNotice);
  } else if (help_) {
    draw_hints(row, kHelpKeys);
  } else if (text_) {
    draw_hints(row, kTextKeys);
  } else {
    draw_hints(row, view_ == View::timeline ? std::span<const Hint>(kTimelineKeys) : kStreamKeys);
  }
}

}  // namespace perdix::overview
