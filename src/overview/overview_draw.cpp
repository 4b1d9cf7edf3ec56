// The overview's state as cells.
#include <algorithm>
#include <iterator>
#include <ranges>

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

constexpr Hint kStreamKeys[] = {{"Enter", "zoom"}, {"Tab", "view"},    {"a", "next !"}, {"/", "search"},
                                {"s", "history"},  {"x", "kill"},      {"f", "filter"}, {"d", "remove"},
                                {"e", "errors"},   {"m", "mark read"}, {"?", "help"},   {"q", "quit"}};
constexpr Hint kTimelineKeys[] = {{"Enter", "zoom"}, {"Tab", "view"}, {"z", "fold"}, {"/", "search"}, {"f", "filter"},
                                  {"↑↓", "scroll"},  {"e", "errors"}, {"?", "help"}, {"q", "quit"}};
constexpr Hint kTextKeys[] = {{"↑↓", "scroll"}, {"/", "search"}, {"n", "next"},     {"v", "select"}, {"y", "copy"},
                              {"f", "filter"},  {"e", "errors"}, {"End", "follow"}, {"?", "help"},   {"q", "leave"}};
constexpr Hint kSelectionKeys[] = {{"↑↓", "extend"}, {"v", "start from here"}, {"y", "copy"}, {"Escape", "cancel"}};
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
                 const std::vector<Words>& facts, Time now) {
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
  for (const std::string& pace : pace_texts(stream, now)) title.push_back({" " + pace, theme::kFaint});
}

/// Returns where the cursor belongs.
terminal::Point draw_question(const Region& row, const Overview::Action& action) {
  const bool kills = action.kind == Overview::Action::Kind::kill;
  const std::string before = kills ? " kill " : " remove ";
  const std::string after = std::string(kills ? "" : " and its history") + "? (y/n) ";
  const int room = std::max(row.columns() - columns_of(before + after) - 1, row.columns() / 2);
  return draw_prompt(row, before + shortened(text::printable(action.stream.title()), room) + after, "");
}

}  // namespace

std::optional<terminal::Point> Overview::draw(terminal::Canvas& canvas, const DrawScreen& draw_screen) {
  const Region all(canvas, canvas.bounds());
  const int header = all.rows() >= kRowsForHeader ? 1 : 0;
  const int keys = all.rows() >= kRowsForKeys || prompt_ || question_ ? 1 : 0;
  quiet_changes_at_.reset();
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
  if (question_) {
    question_->is_shown = true;
    return draw_question(last, question_->action);
  }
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
    help_ = draw_help(body, *help_, terminal::key_name(options_.detach_key), terminal::key_name(options_.scroll_key));
  } else if (text_) {
    if (!text_->draw(body) && line_filter().is_filtering()) draw_centred(body, "no line passes the filter");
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
    if (board_.streams().empty()) return draw_waiting(body);
    draw_centred(body, line_filter_.is_filtering() ? nothing_passes : "no lines yet");
  } else if (listed_.empty()) {
    board_.streams().empty() ? draw_waiting(body) : draw_centred(body, nothing_passes);
  } else {
    const Scene scene{listed_, selected_, {highlighter_, line_filter_.search}, draw_screen, now_};
    view_ == View::list ? draw_list(body, scene) : draw_tiles(body, scene);
    const Grid shown = grid();
    const int first = selected_ / shown.page * shown.page;
    for (const Stream* stream : scene.streams.subspan(first) | std::views::take(shown.page)) {
      watch_quiet(*stream, shown.has_quiet_column ? 0 : kLongQuiet);
    }
  }
}

void Overview::draw_waiting(const Region& body) const {
  draw_centred(body, waiting_for(options_.patterns));
  if (!options_.suggestion) return;
  const std::string question = "did you mean '" + text::printable(*options_.suggestion) + "'? Enter attaches to that";
  draw_centred(body.row(std::min((body.rows() / 2) + 1, body.rows() - 1)), question, theme::kNotice);
}

void Overview::watch_quiet(const Stream& stream, Time shown_from) {
  const std::optional<Time> since = stream.quiet_since();
  if (!since) return;
  const Time change = next_quiet_text(*since, std::max(now_, *since + shown_from - std::min<Time>(shown_from, 1)));
  quiet_changes_at_ = std::min(change, quiet_changes_at_.value_or(change));
}

void Overview::draw_header(const Region& row) {
  if (!text_) {
    draw_top(row, view_tabs(view_), facts());
    return;
  }
  std::vector<Words> title{
      {" " + shortened(text::printable(text_->info().title()), row.columns() / 2) + " ", theme::kSelected}};
  const std::vector<Words> right = facts();
  if (const Stream* const stream = zoomed()) {
    title.push_back({" " + state_text(stream->info, false), state_style(*stream)});
    // The zoom's own board reaches further back.
    const Stream* const own = text_->stream();
    const Trend& trend = own != nullptr && !own->trend.empty() ? own->trend : stream->trend;
    add_figures(title, *stream, trend, row.columns(), right, now_);
    watch_quiet(*stream, kLongQuiet);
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
    const bool is_paused = !text_ && board_.timeline().is_full();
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
  add(count([](const Stream* stream) { return stream->info.state() == "live"; }), " live", theme::kLive);
  add(count([](const Stream* stream) { return stream->info.state() == "silent"; }), " silent", theme::kNotice);
  add(count([](const Stream* stream) { return stream->has_failed(); }), " failed", theme::kFailed);
  add(count([](const Stream* stream) { return stream->info.ending && !stream->has_failed(); }), " ended",
      theme::kFaint);
  return facts;
}

void Overview::draw_keys(const Region& row) {
  if (!message_.empty()) {
    row.write(1, message_, theme::kNotice);
  } else if (help_) {
    draw_hints(row, kHelpKeys);
  } else if (text_ && text_->is_moving()) {
    row.write(1, text_->progress(), theme::kNotice);
  } else if (text_ && text_->pager().is_selecting()) {
    draw_hints(row, kSelectionKeys);
  } else if (text_) {
    std::vector<Hint> hints(std::begin(kTextKeys), std::end(kTextKeys));
    if (options_.scrolled_job) hints.back().does = "back to the job";
    draw_hints(row, hints);
  } else {
    draw_hints(row, view_ == View::timeline ? std::span<const Hint>(kTimelineKeys) : kStreamKeys);
  }
}

}  // namespace perdix::overview
