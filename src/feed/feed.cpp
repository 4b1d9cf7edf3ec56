#include "feed/feed.hpp"

#include <algorithm>

namespace perdix::feed {

using protocol::Follow;
using streams::Key;

Feed::Feed(const history::Store& store, const protocol::Read& request, Audience* audience, Audience::Id id)
    : store_(store),
      follow_(request.follow),
      single_(request.single),
      screens_(request.screens),
      states_only_(request.states_only),
      most_behind_(request.most_behind),
      cursor_(store) {
  if (audience != nullptr) seat_.emplace(*audience, id);
  std::vector<protocol::Bookmark> starts;
  std::vector<Key> missed;
  {
    const auto held = store_.lock();
    selector_.emplace(store_, request.patterns, request.exact);
    since_ = request.resume ? request.resume->since : store_.next_opening();
    if (request.resume) {
      starts = request.resume->bookmarks;
      std::erase_if(starts, [&](const protocol::Bookmark& start) { return store_.find(start.key) == nullptr; });
      if (follow_ != Follow::no) missed = selector_->opened_since(since_);
    } else {
      for (const Key key : choose(request)) starts.push_back({key});
    }
    for (const protocol::Bookmark& start : starts) announce(start.key, start.position);
  }
  for (const protocol::Bookmark& start : starts) {
    if (states_only_) break;
    if (request.first_byte && start.position.chunk == 0) {
      start_at_byte(start.key, *request.first_byte);
    } else if ((request.last_bytes || screens_) && start.position.chunk == 0) {
      auto held = store_.lock();
      const detail::u64 byte = start_of_tail(start.key, request.last_bytes.value_or(~detail::u64{0}));
      if (most_behind_ && request.last_bytes) jumps_[start.key].reach = store_.find(start.key)->end.before.bytes;
      held.unlock();
      start_at_byte(start.key, byte);
    } else {
      cursor_.add(start.key, start.position);
    }
  }
  if (seat_ && follow_ != Follow::no) {
    for (const streams::Pattern& pattern : selector_->patterns()) seat_->watch_names(pattern.stem());
  }
  announcements_.emplace_back(protocol::Begin{since_});
  add_new_matches(missed);
}

std::vector<Key> Feed::choose(const protocol::Read& request) const {
  std::vector<Key> chosen = selector_->choose(false, request.most_ended);
  if (!request.may_be_empty) selector_->require_matches();
  if (single_ && !chosen.empty()) return {selector_->only().key};
  return chosen;
}

bool Feed::is_new_match(Key key) const {
  const streams::Definition& definition = store_.find(key)->definition;
  if (follow_ == Follow::no || chosen_.contains(key) || !selector_->matches(definition)) return false;
  if (chosen_names_.contains(definition.name)) return follow_ == Follow::forever;
  return !single_ || chosen_names_.empty();
}

void Feed::announce(Key key, streams::Position from) {
  const history::StreamState& stream = *store_.find(key);
  const bool may_grow = follow_ != Follow::no && !stream.ending;
  const streams::Position end{stream.end.chunk + (stream.has_postscript() ? 1 : 0), stream.end.before};
  if (may_grow || (!states_only_ && from.chunk < end.chunk)) unfinished_[key] = {end, from.before.bytes};
  if (seat_) seat_->watch_log(key.producer);
  chosen_.insert(key);
  if (single_ || follow_ != Follow::forever) chosen_names_.insert(stream.definition.name);
  announcements_.emplace_back(store_.info(key));
}

detail::u64 Feed::start_of_tail(Key key, detail::u64 bytes) const {
  const history::StreamState& stream = *store_.find(key);
  const detail::u64 start = stream.end.before.bytes - std::min(bytes, stream.end.before.bytes);
  if (!screens_ || stream.definition.job != streams::Job::terminal || !stream.checkpoint) return start;
  return std::clamp(start, stream.checkpoint->origin, stream.checkpoint->at);
}

void Feed::start_at_byte(Key key, detail::u64 byte) {
  cursor_.add_from_byte(key, byte);
  if (const auto stream = unfinished_.find(key); stream != unfinished_.end()) stream->second.reached = byte;
}

detail::u64 Feed::lag() const {
  if (states_only_) return 0;
  detail::u64 bytes = 0;
  const auto held = store_.lock();
  for (const auto& [key, progress] : unfinished_) {
    const history::StreamState* stream = follow_ == Follow::no ? nullptr : store_.find(key);
    const detail::u64 end = (stream != nullptr ? stream->end : progress.end).before.bytes;
    bytes += end - std::min(end, progress.reached);
  }
  return bytes;
}

void Feed::add_new_matches(const std::vector<Key>& candidates) {
  for (const Key key : candidates) {
    auto held = store_.lock();
    if (!is_new_match(key)) continue;
    announce(key, {});
    held.unlock();
    if (!states_only_) cursor_.add(key, {});
  }
}

void Feed::notice(const history::Store::Changes& changes) {
  add_new_matches(changes.named);
  for (const detail::u64 producer : changes.logs) cursor_.notice(producer);
  for (const Key key : changes.ended) {
    if (!states_only_ || unfinished_.erase(key) == 0) continue;
    const auto held = store_.lock();
    announcements_.emplace_back(protocol::Update{store_.info(key)});
  }
  const auto held = store_.lock();
  for (const Key key : changes.marked) {
    if (follow_ != Follow::no && chosen_.contains(key)) updated_[key] = store_.pin(key);
  }
  for (const Key key : changes.gone) {
    chosen_.erase(key);
    jumps_.erase(key);
    // The log may have been deleted since these changes were taken. The next ones then tell of its other streams.
    const auto other = chosen_.lower_bound({key.producer, 0});
    if (other != chosen_.end() && other->producer == key.producer) continue;
    if (seat_ && store_.logs().at(key.producer).deleted) seat_->leave_log(key.producer);
  }
}

streams::Event Feed::keep_up(streams::Event event) {
  Jump& jump = jumps_[event.key];
  if (const auto from = std::exchange(jump.from, std::nullopt); from && from->chunk != event.at.chunk) {
    announcements_.emplace_back(event);
    return {event.key, *from, event.at, event.time, streams::Gap{"skipped", event.at.before - from->before}};
  }
  const auto held = store_.lock();
  const detail::u64 reached = event.next.before.bytes;
  const detail::u64 end = store_.find(event.key)->end.before.bytes;
  if (reached < jump.reach || end - reached <= *most_behind_) return event;
  if (const detail::u64 target = start_of_tail(event.key, *most_behind_ / 2); target > reached) {
    cursor_.skip_to_byte(event.key, target);
    jump = {event.next, end};
    // The rate of tokens follows from their latest checkpoint, which the jump may pass.
    const std::optional<streams::Checkpoint>& checkpoint = store_.find(event.key)->checkpoint;
    if (checkpoint && checkpoint->tokens) updated_[event.key] = store_.pin(event.key);
  }
  return event;
}

std::optional<streams::Event> Feed::next_event() {
  // Without following, the read ends where the streams ended when it began: a flood would never let it catch up.
  while (follow_ != Follow::no || !unfinished_.empty()) {
    std::optional<streams::Event> event = cursor_.next();
    if (!event) break;
    const auto stream = unfinished_.find(event->key);
    if (follow_ == Follow::no && stream == unfinished_.end()) continue;
    const bool is_last = follow_ == Follow::no ? event->next.chunk >= stream->second.end.chunk
                                               : std::holds_alternative<streams::Ending>(event->what);
    if (stream != unfinished_.end()) stream->second.reached = event->next.before.bytes;
    if (is_last) unfinished_.erase(event->key);
    return most_behind_ ? keep_up(std::move(*event)) : event;
  }
  return std::nullopt;
}

std::optional<protocol::Message> Feed::next() {
  std::optional<protocol::Message> message = next_message();
  const auto* event = message ? std::get_if<streams::Event>(&*message) : nullptr;
  const auto* gap = event != nullptr ? std::get_if<streams::Gap>(&event->what) : nullptr;
  if (gap != nullptr && seat_) seat_->count(*gap);
  return message;
}

std::optional<protocol::Message> Feed::next_message() {
  if (announcements_.empty() && !updated_.empty()) {
    const auto held = store_.lock();
    announcements_.emplace_back(protocol::Update{store_.info(updated_.extract(updated_.begin()).key())});
  }
  if (announcements_.empty()) {
    if (std::optional<streams::Event> event = next_event()) {
      said_caught_up_ = false;
      return std::move(*event);
    }
    if (follow_ == Follow::no) return protocol::Done{};
    if (follow_ == Follow::until_ended && unfinished_.empty()) {
      // A match may have been stored before the last end, and not have been noticed yet.
      auto held = store_.lock();
      const std::vector<Key> missed = selector_->opened_since(since_);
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

}  // namespace perdix::feed
