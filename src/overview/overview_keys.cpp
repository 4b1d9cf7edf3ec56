// What keys do to the overview.
#include <algorithm>
#include <utility>

#include "overview/overview.hpp"
#include "terminal/typing.hpp"
#include "text/sanitizer.hpp"
#include "utf8/utf8.hpp"

namespace perdix::overview {
namespace {

using terminal::control;
using terminal::Key;

constexpr std::size_t kMaxQueryBytes = 256;
constexpr int kHelpPage = 10;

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
                                                   {{Key::f1}, '?'},
                                                   {{Key::del}, 'd'},
                                                   {{'V'}, 'v'}};
  const auto* const alias = std::ranges::find(kAliases, key, &std::pair<Key, char32_t>::first);
  return alias == std::end(kAliases) ? key : Key{alias->second};
}

}  // namespace

bool Overview::interrupts(Key key) const {
  const bool is_moving = text_ && text_->is_moving() && !prompt_;
  return key == control('c') || key == options_.detach_key || (key == Key{Key::escape} && is_moving);
}

bool Overview::must_wait(Key key) const {
  if (!text_ || !connected_ || (text_->is_ready() && !text_->is_moving())) return false;
  return !interrupts(key) && !prompt_ && key != Key{'q'};
}

void Overview::press(Key key, Time now) {
  if (key == options_.scroll_key && !prompt_) key = {Key::page_up};
  if (key == Key{Key::page_down, Key::alt}) key = {Key::page_down};
  // Escape and the key after it, typed quickly or sent over a slow line, arrive as one key with Alt.
  if (key.modifiers == Key::alt && key != options_.detach_key) {
    take({Key::escape}, now);
    key.modifiers = 0;
  }
  take(key, now);
}

void Overview::take(Key key, Time now) {
  now_ = now;
  message_.clear();
  if (question_) {
    answer(key);
  } else if (prompt_) {
    press_in_prompt(key);
  } else if (text_ && text_->is_moving() && (key == Key{Key::escape} || key == control('c'))) {
    text_->stop_moving();
  } else if (key == control('c')) {
    requests_.quit = true;
    if (options_.scrolled_job) go_back();
  } else if (help_) {
    press_in_help(canonical(key));
  } else if (key == options_.detach_key && options_.scrolled_job) {
    requests_.quit = true;
  } else if (key == options_.detach_key || key == Key{'q'}) {
    go_back();
  } else if (key == Key{Key::enter} && options_.suggestion && board_.streams().empty() && !text_) {
    requests_.quit = true;
    requests_.leaving = Leaving::takes_suggestion;
  } else if (canonical(key) == Key{'?'}) {
    help_ = 0;
  } else if (!press_to_copy(canonical(key)) && !press_to_move(canonical(key)) && !press_to_filter(key) && !text_) {
    press_for_streams(canonical(key), now);
  }
  if (std::string message = text_ ? text_->take_message() : ""; !message.empty()) say(std::move(message));
  choose_listed();
}

void Overview::answer(Key key) {
  const Question question = *std::exchange(question_, std::nullopt);
  if (!question.is_shown || (key != Key{'y'} && key != Key{'Y'})) return;
  const Stream* const stream = board_.find(question.action.stream.key);
  const bool kills = question.action.kind == Action::Kind::kill;
  const std::string title = text::printable(question.action.stream.title());
  if (stream == nullptr) return say("that run of " + title + " is no longer here");
  if (kills && stream->info.ending) return say(title + " has ended already");
  say((kills ? "killing " : "removing ") + title);
  requests_.action = question.action;
}

bool Overview::press_to_copy(Key key) {
  if (!text_ || key.modifiers != 0) return false;
  Pager& lines = text_->pager();
  if (key.code == 'v') {
    lines.begin_selection();
  } else if (key.code == 'y' || (key.code == Key::enter && lines.is_selecting())) {
    Pager::Excerpt excerpt = lines.excerpt();
    if (excerpt.text.empty()) say("there is no text to copy");
    if (!excerpt.text.empty()) requests_.copy = std::move(excerpt);
    text_->end_selection();
  } else if (lines.is_selecting() && (key.code == Key::escape || key.code == 'f' || key.code == 'e')) {
    text_->end_selection();
    return key.code == Key::escape;
  } else {
    return false;
  }
  return true;
}

void Overview::paste(Key key) {
  question_.reset();
  if (!prompt_ || !key.is_text()) return;
  press_in_prompt(key);
  choose_listed();
}

void Overview::press_in_prompt(Key key) {
  std::string& typed = prompt_->typed;
  Query& query = prompt_->filters ? line_filter().filter : line_filter().search;
  if (key == Key{Key::escape} || key == control('c') || key == options_.detach_key) {
    query = prompt_->before;
    prompt_.reset();
    return;
  }
  if (key == Key{Key::enter} || key == control('j')) {
    if (!std::exchange(prompt_, std::nullopt)->filters && !query.empty()) find(1, true);
    return;
  }
  if (terminal::is_backspace(key)) {
    terminal::erase_last_character(typed);
  } else if (key == control('w')) {
    typed.erase(typed.find_last_of(' ', typed.find_last_not_of(' ')) + 1);
  } else if (key == control('u')) {
    typed.clear();
  } else if (key.is_text() && typed.size() < kMaxQueryBytes) {
    text::append_utf8(key.code, typed);
  }
  query = Query(typed);
  if (prompt_->filters) follow();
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
  if (text_) {
    if (key.code == Key::home) text_->go_to_start();
    if (key.code == Key::end) text_->follow();
    if (key.code == Key::up || key.code == Key::down) text_->scroll(direction);
    if (key.code == Key::page_up || key.code == Key::page_down) text_->scroll(direction * text_->pager().page());
    return true;
  }
  const Grid steps = grid();
  Pager* const lines = pager();
  switch (key.code) {
    case Key::home: lines != nullptr ? lines->go_to_start() : select(0); break;
    case Key::end: lines != nullptr ? lines->follow() : select(static_cast<int>(listed_.size())); break;
    case Key::up:
    case Key::down:
      if (lines == nullptr) {
        select(selected_ + (direction * steps.down));
      } else {
        lines->move_mark(direction);
      }
      break;
    case Key::left:
    case Key::right:
      if (lines == nullptr && selected_ + (direction * steps.across) >= 0)
        select(selected_ + (direction * steps.across));
      break;
    default: lines != nullptr ? lines->scroll(direction * lines->page()) : select(selected_ + (direction * steps.page));
  }
  return true;
}

bool Overview::press_to_filter(Key key) {
  if (key.modifiers != 0) return false;
  LineFilter& filtering = line_filter();
  switch (key.code) {
    case '/': prompt_ = {false, "", filtering.search}; return true;
    case 'f': prompt_ = {true, filtering.filter.typed(), filtering.filter}; return true;
    case 'n': find(1, false); return true;
    case 'N': find(-1, false); return true;
    case 'e': filtering.only_concerns = !filtering.only_concerns; break;
    case Key::escape:
      if (!filtering.search.empty()) {
        filtering.search = {};
        return true;
      }
      if (!filtering.is_filtering() && text_ && (!alone_ || options_.scrolled_job)) {
        go_back();
        return true;
      }
      filtering.filter = {};
      filtering.only_concerns = false;
      break;
    default: return false;
  }
  follow();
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
  if (key.code == 'x') ask(Action::Kind::kill);
  if (key.code == 'd') ask(Action::Kind::remove);
  if (key.code == 'z') {
    line_filter_.folds = view_ != View::timeline || !line_filter_.folds;
    show(View::timeline);
  }
  if (key.code == 'M') std::ranges::for_each(listed_, [&](const Stream* stream) { look_at(*stream, now); });
  if (key.code != 'm' && key.code != 's' && key.code != Key::enter) return;
  const Stream* const stream = chosen();
  if (stream == nullptr) return;
  look_at(*stream, now);
  if (key.code != 'm') zoom(*stream, key.code == 's', now);
}

}  // namespace perdix::overview
