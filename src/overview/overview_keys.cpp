// What keys do to the overview.
#include <algorithm>
#include <utility>

#include "overview/overview.hpp"
#include "terminal/typing.hpp"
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
                                                   {{Key::f1}, '?'}};
  const auto* const alias = std::ranges::find(kAliases, key, &std::pair<Key, char32_t>::first);
  return alias == std::end(kAliases) ? key : Key{alias->second};
}

}  // namespace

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
  } else if (!press_to_move(canonical(key)) && !press_to_filter(key) && !text_) {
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
        text_ ? lines->scroll(direction) : lines->move_mark(direction);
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
      if (!filtering.is_filtering() && text_ && !alone_) {
        go_back();
        return true;
      }
      filtering.filter = {};
      filtering.only_concerns = false;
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
    line_filter_.folds = view_ != View::timeline || !line_filter_.folds;
    show(View::timeline);
  }
  if (key.code == 'M') std::ranges::for_each(listed_, [&](const Stream* stream) { look_at(*stream, now); });
  if (key.code != 'm' && key.code != 's' && key.code != Key::enter) return;
  if (const Stream* const stream = chosen())
    key.code == 'm' ? look_at(*stream, now) : zoom(*stream, key.code == 's', now);
}

}  // namespace perdix::overview
