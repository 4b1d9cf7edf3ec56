// The overview's state, and what keys do to it.
#include "overview/overview.hpp"

#include <algorithm>
#include <utility>

#include "text/utf8.hpp"

namespace perdix::overview {
namespace {

using terminal::Key;

constexpr Timeline::Options kMerged{.merged = true, .most_lines = 20'000, .most_memory = std::size_t{16} << 20};
constexpr Timeline::Options kSingle{.most_lines = 100'000, .most_memory = std::size_t{32} << 20};
constexpr std::uint64_t kAllEarlierBytes = std::uint64_t{1} << 20;
constexpr std::size_t kLongestQuery = 256;
constexpr int kHelpPage = 10;

constexpr Key control(char32_t letter) { return {letter, Key::ctrl}; }

/// The named key that a letter or a chord stands for.
Key canonical(Key key) {
  constexpr std::pair<Key, char32_t> kAliases[] = {{{'k'}, Key::up},
                                                   {{'j'}, Key::down},
                                                   {{'h'}, Key::left},
                                                   {{'l'}, Key::right},
                                                   {{'g'}, Key::home},
                                                   {{'G'}, Key::end},
                                                   {{'b'}, Key::page_up},
                                                   {control('b'), Key::page_up},
                                                   {control('p'), Key::up},
                                                   {{' '}, Key::page_down},
                                                   {control('f'), Key::page_down},
                                                   {control('n'), Key::down},
                                                   {control('j'), Key::enter},
                                                   {{Key::f1}, '?'}};
  const auto* const alias = std::ranges::find(kAliases, key, &std::pair<Key, char32_t>::first);
  return alias == std::end(kAliases) ? key : Key{alias->second};
}

}  // namespace

bool is_called(const streams::Info& info, std::string_view name) {
  return name == info.definition.name || name == name_of_run(info);
}

std::string name_of_run(const streams::Info& info) {
  return info.definition.name + "@" + std::to_string(info.definition.run);
}

Overview::Text::Text(streams::Info described, const Highlighter& highlighter, Time now)
    : info(std::move(described)),
      board(std::make_shared<Board>(Board::Options{kSingle, 1, kScrollBackBytes, kScrollBackBytes}, highlighter, now)) {
}

Overview::Overview(Options options, Time now)
    : options_(std::move(options)),
      highlighter_(options_.highlights),
      board_({kMerged, options_.most_ended, kEarlierBytes, kAllEarlierBytes}, highlighter_, now),
      awaits_name_(options_.patterns.size() == 1) {}

void Overview::refresh(Time now) {
  board_.flush();
  if (awaits_name_ && !board_.streams().empty()) find_name(now);
  if (text_) {
    text_->board->flush();
    const auto is_its_run = [&](const Stream* stream) {
      return stream->info.key == text_->info.key ||
             (stream->info.definition.name == text_->info.definition.name && board_.find(text_->info.key) == nullptr);
    };
    const auto run = std::ranges::find_if(board_.streams(), is_its_run);
    // Someone who has scrolled back is not torn away by a new run.
    if (run != board_.streams().end() && (*run)->info.key == text_->info.key) {
      look_at(**run, now);
    } else if (run != board_.streams().end() && text_->pager.is_following()) {
      zoom(**run, !alone_, now);
    }
  }
  choose_listed();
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
                       [&](const Stream* stream) { return passes(sieve_, *stream); });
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
  if (text_) return &text_->pager;
  return view_ == View::timeline ? &timeline_ : nullptr;
}

const Stream* Overview::chosen() {
  if (view_ != View::timeline) return listed_.empty() ? nullptr : listed_[selected_];
  const Entry* const entry = timeline_.current();
  const Stream* const stream = entry == nullptr ? nullptr : board_.find(entry->source->key);
  if (entry != nullptr && stream == nullptr) say(entry->source->title + " is no longer here; try perdix ls -a");
  return stream;
}

void Overview::press(Key key, Time now) {
  // Escape and the key after it, typed quickly or sent over a slow line, arrive as one key with Alt.
  if (key.modifiers == Key::alt && key != options_.detach_key) {
    take({Key::escape}, now);
    key.modifiers = 0;
  }
  take(key, now);
}

void Overview::take(Key key, Time now) {
  message_.clear();
  if (prompt_) {
    press_in_prompt(key);
  } else if (key == control('c')) {
    requests_.quit = true;
  } else if (help_) {
    press_in_help(canonical(key));
  } else if (key == options_.detach_key || key == Key{'q'}) {
    go_back();
  } else if (canonical(key) == Key{'?'}) {
    help_ = 0;
  } else if (!press_to_move(canonical(key)) && !press_to_sift(key) && !text_) {
    press_for_streams(canonical(key), now);
  }
  choose_listed();
}

void Overview::paste(Key key) {
  if (!prompt_ || !key.is_text()) return;
  press_in_prompt(key);
  choose_listed();
}

void Overview::press_in_prompt(Key key) {
  std::string& typed = prompt_->typed;
  Query& query = prompt_->filters ? sieve().filter : sieve().search;
  if (key == Key{Key::escape} || key == control('c') || key == options_.detach_key) {
    query = prompt_->before;
    prompt_.reset();
    return;
  }
  if (key == Key{Key::enter} || key == control('j')) {
    if (!std::exchange(prompt_, std::nullopt)->filters && !query.empty()) find(1, true);
    return;
  }
  if (key == Key{Key::backspace} || key == control('h')) {
    while (!typed.empty() && text::is_continuation(typed.back())) typed.pop_back();
    if (!typed.empty()) typed.pop_back();
  } else if (key == control('w')) {
    typed.erase(typed.find_last_of(' ', typed.find_last_not_of(' ')) + 1);
  } else if (key == control('u')) {
    typed.clear();
  } else if (key.is_text() && typed.size() < kLongestQuery) {
    text::append_utf8(key.code, typed);
  }
  query = Query(typed);
  if (prompt_->filters && pager() != nullptr) pager()->follow();
}

void Overview::press_in_help(Key key) {
  switch (key.code) {
    case Key::down: ++*help_; break;
    case Key::page_down: *help_ += kHelpPage; break;
    case Key::up: help_ = std::max(*help_ - 1, 0); break;
    case Key::page_up: help_ = std::max(*help_ - kHelpPage, 0); break;
    default: help_.reset();
  }
}

bool Overview::press_to_move(Key key) {
  const bool is_move =
      (key.code >= Key::up && key.code <= Key::end) || key.code == Key::page_up || key.code == Key::page_down;
  if (!is_move) return false;
  const bool backwards = key.code == Key::up || key.code == Key::left || key.code == Key::page_up;
  const int direction = backwards ? -1 : 1;
  Pager* const lines = pager();
  switch (key.code) {
    case Key::home: lines != nullptr ? lines->go_to_start() : select(0); break;
    case Key::end: lines != nullptr ? lines->follow() : select(static_cast<int>(listed_.size())); break;
    case Key::up:
    case Key::down:
      if (lines == nullptr) {
        select(selected_ + (direction * grid_.down));
      } else {
        text_ ? lines->scroll(direction) : lines->move_mark(direction);
      }
      break;
    case Key::left:
    case Key::right:
      if (lines == nullptr && selected_ + (direction * grid_.across) >= 0)
        select(selected_ + (direction * grid_.across));
      break;
    default: lines != nullptr ? lines->scroll(direction * lines->page()) : select(selected_ + (direction * grid_.page));
  }
  return true;
}

bool Overview::press_to_sift(Key key) {
  if (key.modifiers != 0) return false;
  Sieve& sifting = sieve();
  switch (key.code) {
    case '/': prompt_ = {false, "", sifting.search}; return true;
    case 'f': prompt_ = {true, sifting.filter.typed(), sifting.filter}; return true;
    case 'n': find(1, false); return true;
    case 'N': find(-1, false); return true;
    case 'e': sifting.only_concerns = !sifting.only_concerns; break;
    case Key::escape:
      if (!sifting.search.empty()) {
        sifting.search = {};
        return true;
      }
      if (sifting.filter.empty() && !sifting.only_concerns && text_ && !alone_) {
        go_back();
        return true;
      }
      sifting.filter = {};
      sifting.only_concerns = false;
      break;
    default: return false;
  }
  if (pager() != nullptr) pager()->follow();
  return true;
}

void Overview::press_for_streams(Key key, Time now) {
  constexpr int kViews = 3;
  if (key.code == Key::tab) {
    show(static_cast<View>((static_cast<int>(view_) + (key.modifiers == Key::shift ? kViews - 1 : 1)) % kViews));
  }
  if (key.modifiers != 0) return;
  if (key.code >= '1' && key.code < '1' + kViews) show(static_cast<View>(key.code - '1'));
  if (key.code == 'a') find_attention();
  if (key.code == 'z') {
    sieve_.folds = view_ != View::timeline || !sieve_.folds;
    show(View::timeline);
  }
  if (key.code == 'M') std::ranges::for_each(listed_, [&](const Stream* stream) { look_at(*stream, now); });
  if (key.code != 'm' && key.code != 's' && key.code != Key::enter) return;
  if (const Stream* const stream = chosen())
    key.code == 'm' ? look_at(*stream, now) : zoom(*stream, key.code == 's', now);
}

void Overview::go_back() {
  if (!text_ || alone_) requests_.quit = true;
  if (!alone_) text_.reset();
}

// A timeline that is held stops the reading, which the other views need.
void Overview::show(View view) {
  view_ = view;
  if (view != View::timeline) timeline_.follow();
}

void Overview::zoom(const Stream& stream, bool as_text, Time now) {
  look_at(stream, now);
  const bool has_screen = stream.info.definition.job == streams::Job::terminal && (alone_ || !stream.info.ending);
  if (has_screen && !as_text) {
    requests_.job = stream.info;
  } else {
    text_ = std::make_unique<Text>(stream.info, highlighter_, now);
  }
  const auto listed = std::ranges::find(listed_, &stream);
  if (listed != listed_.end()) selected_key_ = stream.info.key;
}

void Overview::come_back(streams::Key job, Time now) {
  board_.mark_read(job, now);
  requests_.quit = alone_;
}

void Overview::look_at(const Stream& stream, Time now) {
  if (stream.info.attention) requests_.looked_at.push_back(stream.info.key);
  board_.mark_read(stream.info.key, now);
}

// Among lines the next match is the earlier one, since the reader starts from the end.
void Overview::find(int direction, bool from_here) {
  const Query& search = sieve().search;
  if (search.empty()) {
    say("/ begins a search");
    return;
  }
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

void Overview::find_attention() {
  const auto is_flagged = [](const Stream* stream) { return stream->info.attention; };
  if (std::ranges::none_of(board_.streams(), is_flagged)) {
    say("no stream needs attention");
    return;
  }
  if (std::ranges::none_of(listed_, is_flagged)) {
    sieve_.filter = {};
    choose_listed();
  }
  if (view_ == View::timeline) show(View::list);
  const int count = static_cast<int>(listed_.size());
  int index = selected_;
  do {
    index = (index + 1) % count;
  } while (!is_flagged(listed_[index]));
  select(index);
}

}  // namespace perdix::overview
