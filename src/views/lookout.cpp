#include "views/lookout.hpp"

#include <algorithm>

#include "text/sanitizer.hpp"

namespace perdix::views {

Lookout::Lookout(std::vector<std::string> patterns, const client::Location& location, streams::Key zoomed)
    : zoomed_(zoomed),
      reader_({.patterns = std::move(patterns),
               .may_be_empty = true,
               .max_ended = 0,
               .follow = protocol::Follow::forever,
               .states_only = true},
              location) {}

std::optional<std::string> Lookout::judge(const streams::Info& info) {
  if (info.key == zoomed_ || info.removed) return std::nullopt;
  if (!info.attention) flagged_.erase(info.key);
  const bool calls = info.attention && flagged_.insert(info.key).second;
  // One that had ended before the zoom is heard of when another viewer clears its flag.
  const bool fails =
      info.ending && is_failure(*info.ending) && info.updated > began_ && failed_.insert(info.key).second;
  if (!has_begun_ || (!calls && !fails)) return std::nullopt;
  return text::printable(info.title()) + (fails ? " failed" : " needs attention");
}

std::optional<std::string> Lookout::take_news() {
  std::optional<std::string> latest;
  while (const std::optional<protocol::Message> message = reader_.poll()) {
    has_begun_ = has_begun_ || std::holds_alternative<protocol::Begin>(*message);
    if (const auto* retired = std::get_if<protocol::Retired>(&*message)) {
      for (const streams::Key key : retired->keys) {
        flagged_.erase(key);
        failed_.erase(key);
      }
    }
    const streams::Info* const info = client::info_in(*message);
    if (std::optional<std::string> news = info != nullptr ? judge(*info) : std::nullopt) latest = std::move(news);
  }
  if (latest) bell_.note_news(os::wall_time());
  return latest;
}

os::Timeout Lookout::timeout() const {
  if (!bell_.due()) return reader_.timeout();
  const overview::Time due = *bell_.due();
  return os::sooner(reader_.timeout(), std::chrono::nanoseconds(due - std::min(due, os::wall_time())));
}

}  // namespace perdix::views
