#include "views/scrollback_view.hpp"

#include <algorithm>

#include "terminal/typing.hpp"
#include "views/showing.hpp"
#include "views/views.hpp"

namespace perdix::views {
namespace {

/// A program that has a use for PageUp takes the whole screen, the cursor keys or the mouse.
bool wants_page_keys(const text::Modes& modes) {
  constexpr unsigned kSigns[] = {text::Modes::kAlternateScreen, text::Modes::kCursorKeys, 1000, 1002, 1003};
  return std::ranges::any_of(kSigns, [&](unsigned mode) { return modes.has(mode); });
}

}  // namespace

bool ScrollbackKeys::leads_there(terminal::Key key, const text::Modes* modes) const {
  using terminal::Key;
  if (key == scroll_key_ || key == Key{Key::page_up, Key::shift}) return true;
  if (modes != nullptr) return key == Key{Key::page_up} && !wants_page_keys(*modes);
  constexpr Key kIdleKeys[] = {{Key::page_up}, {Key::up}, {Key::home}, terminal::control('b'), {'b'}, {'k'}, {'g'},
                               {'/'},          {'s'},     {'v'}};
  return std::ranges::find(kIdleKeys, key) != std::end(kIdleKeys);
}

std::string_view ScrollbackKeys::take(std::string_view typed, const text::Modes* modes) {
  if (typed.empty()) return typed;
  const os::Clock::time_point now = os::Clock::now();
  if (const auto timeout = reader_.timeout(); timeout && now >= typed_at_ + *timeout) reader_.give_up([](auto&) {});
  typed_at_ = now;
  const terminal::KeyReader::Sink keep = [&](const terminal::KeyReader::Typed& each) {
    if (!kept_.empty() || (each.key && !each.pasted && leads_there(*each.key, modes))) kept_ += each.bytes;
  };
  reader_.feed(typed, keep);
  if (!kept_.empty()) reader_.give_up(keep);
  return typed.substr(0, typed.size() - std::min(typed.size(), kept_.size()));
}

std::string ScrollbackKeys::hint(const text::Modes* modes) const {
  const terminal::Key plain{terminal::Key::page_up};
  return terminal::key_name(leads_there(plain, modes) ? plain : scroll_key_) + " scrolls back";
}

void attach_job(Console& console, const client::Location& location, const streams::Info& job,
                const overview::Overview::Options& options, Lookout* lookout) {
  std::optional<Showing> showing;
  if (location.is_daemon()) showing.emplace(job.key, job.title());
  // Each visit to the screen is a new viewer of the job, so nothing that the job did meanwhile counts as live.
  while (view_job(console, location, job, options.read_only, lookout) &&
         view_scrollback(console, location, job, options)) {
  }
}

}  // namespace perdix::views
