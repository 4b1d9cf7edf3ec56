#include "overview/overview.hpp"

#include <algorithm>
#include <utility>

#include "overview/alarm_view.hpp"
#include "overview/wording.hpp"

namespace perdix::overview {
namespace {

constexpr Timeline::Options kMerged{.merged = true, .max_lines = 20'000, .max_memory = std::size_t{16} << 20};

// With no pattern, old streams would crowd out the live ones. So it starts with a few, and the flagged among more.
constexpr std::size_t kEndedForFlags = 100;

Board::Options board_options(const Overview::Options& options) {
  Board::Options board{kMerged, options.max_ended, Overview::kEarlierBytes, Overview::kAllEarlierBytes,
                       options.ended_to_read()};
  if (options.patterns.empty()) board.max_unflagged = kRecentlyEnded;
  board.metric = options.metric;
  return board;
}

}  // namespace

std::size_t Overview::Options::ended_to_read() const { return patterns.empty() ? kEndedForFlags : max_ended; }

bool is_called(const streams::Info& info, std::string_view name) {
  return name == info.definition.name || name == name_of_run(info);
}

std::string name_of_run(const streams::Info& info) {
  return info.definition.name + "@" + std::to_string(info.definition.run);
}

Overview::Overview(Options options, Time now)
    : options_(std::move(options)),
      highlighter_(options_.highlights),
      board_(board_options(options_), highlighter_, now),
      awaits_name_(options_.patterns.size() == 1 && !options_.scrolled_job),
      alone_(options_.scrolled_job.has_value()),
      now_(now) {
  if (alone_) text_ = std::make_unique<Scrollback>(*options_.scrolled_job, options_.metric, highlighter_, now);
}

void Overview::refresh(Time now) {
  now_ = now;
  board_.flush();
  if (board_.take_news()) bell_.note_news(now);
  if (awaits_name_ && !board_.streams().empty()) find_name(now);
  if (text_) {
    text_->refresh();
    if (std::string message = text_->take_message(); !message.empty()) say(std::move(message));
    const auto is_its_run = [&](const Stream* stream) {
      return stream->info.key == text_->info().key || (stream->info.definition.name == text_->info().definition.name &&
                                                       board_.find(text_->info().key) == nullptr);
    };
    const auto run = std::ranges::find_if(board_.streams(), is_its_run);
    // Someone who has scrolled back is not torn away by a new run.
    if (run != board_.streams().end() && (*run)->info.key == text_->info().key) {
      put_on_show(**run, now);
    } else if (run != board_.streams().end() && text_->pager().is_following() && !options_.scrolled_job) {
      zoom(**run, !alone_, now);
    }
  }
  choose_listed();
}

std::optional<Time> Overview::due() const {
  if (!bell_.due() || !quiet_changes_at_) return bell_.due() ? bell_.due() : quiet_changes_at_;
  return std::min(*bell_.due(), *quiet_changes_at_);
}

void Overview::find_name(Time now) {
  awaits_name_ = false;
  const auto is_named = [&](const Stream* stream) { return is_called(stream->info, options_.patterns[0]); };
  const auto named = std::ranges::find_if(board_.streams(), is_named);
  if (named == board_.streams().end()) return;
  alone_ = true;
  prompt_.reset();
  help_.reset();
  zoom(**named, false, now);
}

void Overview::choose_listed() {
  listed_.clear();
  std::ranges::copy_if(board_.streams(), std::back_inserter(listed_),
                       [&](const Stream* stream) { return passes(line_filter_, *stream); });
  const auto same = std::ranges::find_if(listed_, [&](auto* stream) { return stream->info.key == selected_key_; });
  if (same != listed_.end()) selected_ = static_cast<int>(same - listed_.begin());
  if (selected_key_) select(selected_);
}

void Overview::select(int index) {
  if (listed_.empty()) return;
  selected_ = std::clamp(index, 0, static_cast<int>(listed_.size()) - 1);
  selected_key_ = listed_[selected_]->info.key;
}

Pager* Overview::pager() {
  if (text_) return &text_->pager();
  return view_ == View::timeline ? &timeline_ : nullptr;
}

Grid Overview::grid() const {
  const int count = static_cast<int>(listed_.size());
  return view_ == View::tiles ? tile_grid(body_, count) : list_grid(body_, count);
}

const Stream* Overview::chosen() {
  if (view_ != View::timeline) return listed_.empty() ? nullptr : listed_[selected_];
  const Entry* const entry = timeline_.current();
  const Stream* const stream = entry == nullptr ? nullptr : board_.find(entry->source->key);
  if (entry != nullptr && stream == nullptr) say(entry->source->title + " is no longer here; try perdix ls -a");
  return stream;
}

const Stream* Overview::zoomed() {
  const Stream* const stream = board_.find(text_->info().key);
  return stream != nullptr ? stream : text_->stream();
}

void Overview::follow() {
  if (text_) return text_->follow();
  if (view_ == View::timeline) timeline_.follow();
}

void Overview::ask(Action::Kind kind) {
  if (options_.reads_folders) return say("--host is read-only; kill or remove on that host");
  if (options_.read_only) return say("this view is read-only; attach without -r to kill or remove");
  const Stream* const stream = chosen();
  if (stream == nullptr) return;
  const streams::Info& info = stream->info;
  const std::string& title = stream->source->title;
  const bool is_job = info.definition.job != streams::Job::none && !info.definition.imported;
  if (kind == Action::Kind::kill && info.ending) return say(title + " has ended; d removes it");
  if (kind == Action::Kind::kill && info.definition.imported) return say(title + " is on another host; kill it there");
  if (kind == Action::Kind::kill && !is_job)
    return say(title + " is no job; only what perdix run starts can be killed");
  if (kind == Action::Kind::remove && !info.ending && !info.lingers() && !info.definition.imported) {
    return say(title + " is live; " + (is_job ? "x kills it" : "it can be removed once it has ended"));
  }
  if (view_ != View::timeline) select(selected_);
  question_ = Question{.action = {kind, info}};
}

void Overview::go_back() {
  if (options_.scrolled_job) requests_.leaving = Leaving::back_to_job;
  if (!text_ || alone_) requests_.quit = true;
  if (!alone_) text_.reset();
}

// A timeline that is held stops the reading, which the other views need.
void Overview::show(View view) {
  view_ = view;
  if (view != View::timeline) timeline_.follow();
}

void Overview::zoom(const Stream& stream, bool as_text, Time now) {
  put_on_show(stream, now);
  const bool has_screen = stream.info.definition.job == streams::Job::terminal && (alone_ || !stream.info.ending);
  if (has_screen && !as_text) {
    requests_.job = stream.info;
  } else {
    text_ = std::make_unique<Scrollback>(stream.info, options_.metric, highlighter_, now);
  }
  const auto listed = std::ranges::find(listed_, &stream);
  if (listed != listed_.end()) selected_key_ = stream.info.key;
}

void Overview::put_on_show(const Stream& stream, Time now) {
  if (stream.info.attention) requests_.shown = stream.info.key;
  board_.mark_read(stream.info.key, now);
}

void Overview::come_back(streams::Key job, Time now) {
  board_.mark_read(job, now);
  board_.take_no_news_before(now);
  requests_.quit = alone_;
}

bool Overview::refuse_zoom(std::string reason) {
  say(std::move(reason));
  return !alone_;
}

void Overview::look_at(const Stream& stream, Time now) {
  if (stream.info.attention) requests_.looked_at.push_back(stream.info.key);
  board_.mark_read(stream.info.key, now);
}

// Among lines the next match is the earlier one, since the reader starts from the end.
void Overview::find(int direction, bool from_here) {
  const Query& search = line_filter().search;
  if (search.empty()) {
    say("/ begins a search");
    return;
  }
  if (text_) return text_->find(-direction, from_here);
  if (Pager* const lines = pager()) {
    if (!lines->find(-direction)) say("no line matches " + search.typed());
    return;
  }
  const int count = static_cast<int>(listed_.size());
  for (int step = from_here ? 0 : 1; count > 0 && step <= count; ++step) {
    const int index = (selected_ + (step * direction) + count) % count;
    if (!matches(search, *listed_[index])) continue;
    select(index);
    return;
  }
  say("no stream matches " + search.typed());
}

// The earliest alarm comes first, and stays in the round once its flag has been cleared.
void Overview::find_attention() {
  const Stream* const earliest = earliest_alarm(board_.streams()).stream;
  const bool is_new = earliest != nullptr && std::exchange(visited_alarm_, earliest->info.key) != earliest->info.key;
  const auto is_wanted = [&](const Stream* stream) {
    return stream == earliest || (!is_new && stream->info.attention);
  };
  if (std::ranges::none_of(board_.streams(), is_wanted)) {
    say("no stream needs attention");
    return;
  }
  if (std::ranges::none_of(listed_, is_wanted)) {
    line_filter_.filter = {};
    choose_listed();
  }
  if (view_ == View::timeline) show(View::list);
  const int count = static_cast<int>(listed_.size());
  int index = selected_;
  do {
    index = (index + 1) % count;
  } while (!is_wanted(listed_[index]));
  select(index);
}

}  // namespace perdix::overview
