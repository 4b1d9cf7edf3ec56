#include "feed.hpp"

#include <algorithm>

namespace perdix::daemon {

using protocol::Follow;
using streams::Key;

Feed::Feed(const history::Store& store, const protocol::Read& request)
    : store_(store), follow_(request.follow), single_(request.single), cursor_(store) {
  std::vector<protocol::Bookmark> starts;
  std::vector<Key> missed;
  {
    const auto held = store_.lock();
    selector_.emplace(store_, request.patterns);
    since_ = request.resume ? request.resume->since : store_.next_opening();
    if (request.resume) {
      starts = request.resume->bookmarks;
      std::erase_if(starts, [&](const protocol::Bookmark& start) { return store_.find(start.key) == nullptr; });
      if (follow_ != Follow::no) missed = opened_since();
    } else {
      for (const streams::Info& info : choose(request)) starts.push_back({info.key});
    }
    for (const protocol::Bookmark& start : starts) announce(start.key, start.position);
  }
  for (const protocol::Bookmark& start : starts) {
    if (request.last_bytes) {
      cursor_.add_tail(start.key, *request.last_bytes);
    } else {
      cursor_.add(start.key, start.position);
    }
  }
  announcements_.emplace_back(protocol::Begin{since_});
  add_new_matches(missed);
}

std::vector<streams::Info> Feed::choose(const protocol::Read& request) const {
  std::vector<streams::Info> chosen = selector_->select(false, request.most_ended);
  if (!request.may_be_empty) selector_->require_matches();
  if (single_ && !chosen.empty()) return {selector_->only()};
  return chosen;
}

std::vector<Key> Feed::opened_since() const {
  std::vector<Key> keys;
  for (const auto& [name, runs] : store_.names()) {
    std::ranges::copy_if(runs, std::back_inserter(keys),
                         [&](Key key) { return store_.find(key)->definition.opened >= since_; });
  }
  return keys;
}

bool Feed::is_new_match(Key key) const {
  const streams::Definition& definition = store_.find(key)->definition;
  if (follow_ == Follow::no || chosen_.contains(key) || !selector_->matches(definition)) return false;
  if (chosen_names_.contains(definition.name)) return follow_ == Follow::forever;
  return !single_ || chosen_.empty();
}

void Feed::announce(Key key, streams::Position from) {
  const history::StreamState& stream = *store_.find(key);
  const bool may_grow = follow_ != Follow::no && !stream.ending;
  if (may_grow || from.chunk < stream.end.chunk) unfinished_[key] = stream.end.chunk;
  chosen_.insert(key);
  chosen_names_.insert(stream.definition.name);
  announcements_.emplace_back(store_.info(key));
}

void Feed::add_new_matches(const std::vector<Key>& candidates) {
  for (const Key key : candidates) {
    auto held = store_.lock();
    if (!is_new_match(key)) continue;
    announce(key, {});
    held.unlock();
    cursor_.add(key, {});
  }
}

void Feed::notice(const history::Store::Changes& changes) {
  add_new_matches(changes.named);
  for (const detail::u64 producer : changes.logs) cursor_.notice(producer);
}

std::optional<streams::Event> Feed::next_event() {
  // Without following, the read ends where the streams ended when it began: a flood would never let it catch up.
  while (follow_ != Follow::no || !unfinished_.empty()) {
    std::optional<streams::Event> event = cursor_.next();
    if (!event) break;
    const auto stream = unfinished_.find(event->key);
    if (follow_ == Follow::no && stream == unfinished_.end()) continue;
    const bool is_last = follow_ == Follow::no ? event->next.chunk >= stream->second
                                               : std::holds_alternative<streams::Ending>(event->what);
    if (is_last) unfinished_.erase(event->key);
    return event;
  }
  return std::nullopt;
}

std::optional<protocol::Message> Feed::next() {
  if (announcements_.empty()) {
    if (std::optional<streams::Event> event = next_event()) {
      said_caught_up_ = false;
      return std::move(*event);
    }
    if (follow_ == Follow::no) return protocol::Done{};
    if (follow_ == Follow::until_ended && unfinished_.empty()) {
      // A match may have been stored before the last end, and not have been noticed yet.
      auto held = store_.lock();
      const std::vector<Key> missed = opened_since();
      held.unlock();
      add_new_matches(missed);
      if (announcements_.empty()) return protocol::Done{};
    } else {
      return std::exchange(said_caught_up_, true) ? std::nullopt : std::optional(protocol::CaughtUp{});
    }
  }
  protocol::Message announcement = std::move(announcements_.front());
  announcements_.pop_front();
  said_caught_up_ = false;
  return announcement;
}

}  // namespace perdix::daemon
