#include "feed/feed.hpp"

#include <algorithm>

#include "history/sliced_lock.hpp"

namespace perdix::feed {

using protocol::Follow;
using streams::Key;

namespace {

constexpr std::size_t kRetiredAtOnce = 256;

}  // namespace

Feed::Feed(const history::Store& store, const protocol::Read& request, FollowerIndex* followers, FollowerIndex::Id id)
    : store_(store),
      follow_(request.follow),
      single_(request.single),
      screens_(request.screens),
      states_only_(request.states_only),
      retires_(follow_ == Follow::forever),
      max_behind_(request.max_behind),
      producer_(request.producer),
      selector_(store, request.patterns, request.exact),
      cursor_(store) {
  if (followers != nullptr) registration_.emplace(*followers, id);
  auto held = store_.lock();
  queued_before_ = stored_before_ = store_.next_opening();
  held.unlock();
  since_ = request.resume ? request.resume->since : queued_before_;
  for (const protocol::Bookmark& each : request.resume ? request.resume->bookmarks : choose(request)) {
    start(each, request);
  }
  announcements_.emplace_back(protocol::Begin{since_});
  if (follow_ == Follow::no) return;
  if (request.resume) queue_matches(selector_.opened_since(since_));
  for (const streams::Pattern& pattern : selector_.patterns()) {
    if (registration_) registration_->watch_names(pattern.stem());
  }
}

std::vector<protocol::Bookmark> Feed::choose(const protocol::Read& request) const {
  if (!request.may_be_empty) selector_.require_matches();
  const std::vector<Key> chosen = selector_.choose(false, request.max_ended);
  if (single_ && (!chosen.empty() || !request.may_be_empty)) return {{selector_.only().key}};
  std::vector<protocol::Bookmark> starts(chosen.size());
  std::ranges::transform(chosen, starts.begin(), [](Key key) { return protocol::Bookmark{key}; });
  return starts;
}

void Feed::start(const protocol::Bookmark& start, const protocol::Read& request) {
  auto held = store_.lock();
  const history::StreamState* stream = store_.find(start.key);
  if (stream == nullptr) return;
  announce(start.key, start.position);
  if (states_only_) return;
  std::optional<detail::u64> byte = start.position.chunk == 0 ? request.first_byte : std::nullopt;
  if (!byte && (request.last_bytes || screens_) && start.position.chunk == 0) {
    byte = start_of_tail(start.key, request.last_bytes.value_or(~detail::u64{0}));
    if (max_behind_ && request.last_bytes) jumps_[start.key].reach = stream->end.before.bytes;
  }
  held.unlock();
  if (!byte) return cursor_.add(start.key, start.position);
  cursor_.add_from_byte(start.key, *byte);
  if (const auto found = unfinished_.find(start.key); found != unfinished_.end()) found->second.reached = *byte;
}

void Feed::announce(Key key, streams::Position from) {
  const history::StreamState& stream = *store_.find(key);
  const bool may_grow = follow_ != Follow::no && stream.ending() == nullptr;
  const streams::Position end{stream.end.chunk + (stream.has_unstored_events() ? 1 : 0), stream.end.before};
  if (!may_grow && (states_only_ || from.chunk >= end.chunk)) {
    note_finished(key);
  } else if (unfinished_.try_emplace(key, Unfinished{end, from.before.bytes, !may_grow}).second && !may_grow) {
    ++unread_ended_;
  }
  if (registration_) registration_->watch_log(key.producer);
  if (follow_ != Follow::no) chosen_.insert(key);
  if (single_ || follow_ == Follow::until_ended) chosen_names_.insert(stream.name());
  announcements_.emplace_back(store_.info(key));
}

void Feed::note_finished(Key key) {
  // A stand-in's `opened` does not tell whether it has been announced, so only `chosen_` can.
  const history::StreamState& stream = *store_.find(key);
  if (retires_ && stream.is_named()) finished_.emplace_back(stream.opened(), key);
}

detail::u64 Feed::start_of_tail(Key key, detail::u64 bytes) const {
  const history::StreamState& stream = *store_.find(key);
  const detail::u64 start = stream.end.before.bytes - std::min(bytes, stream.end.before.bytes);
  if (!screens_ || stream.job() != streams::Job::terminal) return start;
  const std::optional<streams::Checkpoint> checkpoint = stream.checkpoint();
  return checkpoint ? std::clamp(start, checkpoint->origin, checkpoint->at) : start;
}

detail::u64 Feed::lag() const {
  if (states_only_) return 0;
  detail::u64 bytes = 0;
  history::SlicedLock held(store_);
  for (const auto& [key, progress] : unfinished_) {
    held.step();
    const history::StreamState* stream = follow_ == Follow::no ? nullptr : store_.find(key);
    const detail::u64 end = (stream != nullptr ? stream->end : progress.end).before.bytes;
    bytes += end - std::min(end, progress.reached);
  }
  for (const auto& [opening, pin] : queued_) {
    held.step();
    bytes += store_.find(opening.second)->end.before.bytes;
  }
  return bytes;
}

void Feed::queue_matches(const std::vector<Key>& candidates) {
  for (const Key key : candidates) {
    if (chosen_.contains(key) || producer_.value_or(key.producer) != key.producer) continue;
    auto held = store_.lock();
    const history::StreamState& stream = *store_.find(key);
    // Another host's logs arrive in any order, but each stream is named to its readers only once.
    if (retires_ && !store_.is_read_only() && stream.is_named() && stream.opened() < since_) continue;
    const streams::Definition definition{.name = stream.name(), .run = stream.run()};
    const Opening opening{stream.opened(), key};
    history::Pin pin = store_.pin(key);
    held.unlock();
    if (selector_.matches(definition)) queued_.emplace(opening, std::move(pin));
  }
}

/// In rounds, since each makes the cursor look for its place again.
void Feed::admit_matches() {
  do {
    const auto match = queued_.extract(queued_.begin());
    const Key key = match.key().second;
    auto held = store_.lock();
    const bool is_new_run = chosen_names_.contains(store_.find(key)->name());
    const bool is_wanted = is_new_run ? follow_ == Follow::forever : !single_ || chosen_names_.empty();
    if (!is_wanted || chosen_.contains(key)) continue;
    announce(key, {});
    held.unlock();
    if (!states_only_) cursor_.add(key, {});
  } while (!queued_.empty() && std::max(unread_ended_, announcements_.size()) < kMaxUnreadEnded);
}

void Feed::note_end(Key key) {
  const auto stream = unfinished_.find(key);
  if (stream == unfinished_.end()) return;
  if (states_only_) {
    unfinished_.erase(stream);
    const auto held = store_.lock();
    announcements_.emplace_back(protocol::Update{store_.info(key)});
  } else if (!std::exchange(stream->second.has_ended, true)) {
    ++unread_ended_;
  }
}

void Feed::note_mark(Key key) {
  auto held = store_.lock();
  const history::StreamState* stream = store_.find(key);
  if (stream == nullptr) return;
  const streams::Definition definition{.name = stream->name(), .run = stream->run()};
  const bool may_be_retired = retires_ && stream->ending() != nullptr && stream->opened() < since_;
  history::Pin pin = store_.pin(key);
  held.unlock();
  if (chosen_.contains(key) || (may_be_retired && selector_.matches(definition))) updated_[key] = std::move(pin);
}

void Feed::notice(const history::Store::Changes& changes) {
  for (const detail::u64 producer : changes.logs) cursor_.notice(producer);
  if (follow_ == Follow::no) return;
  queue_matches(changes.named);
  for (const Key key : changes.ended) note_end(key);
  for (const Key key : changes.marked) note_mark(key);
  for (const Key key : changes.gone) {
    if (!retires_) forget(key);
  }
  const auto held = store_.lock();
  queued_before_ = std::exchange(stored_before_, store_.next_opening());
}

void Feed::forget(Key key) {
  chosen_.erase(key);
  jumps_.erase(key);
  const auto other = chosen_.lower_bound({key.producer, 0});
  if (registration_ && (other == chosen_.end() || other->producer != key.producer))
    registration_->leave_log(key.producer);
}

/// Only when all announcements have been given, and the cursor is not reporting.
void Feed::retire() {
  if (finished_.size() < kEndedKept + kRetiredAtOnce) return;
  const detail::u64 announced_before =
      std::min(queued_before_, queued_.empty() ? ~detail::u64{0} : queued_.begin()->first.first);
  protocol::Retired retired{std::max(since_, announced_before)};
  while (retired.keys.size() < kRetiredAtOnce && finished_.front().first < retired.since) {
    const Opening opening = finished_.front();
    finished_.pop_front();
    if (!cursor_.remove(opening.second)) {
      finished_.push_back(opening);
      break;
    }
    forget(opening.second);
    retired.keys.push_back(opening.second);
  }
  if (retired.keys.empty()) return;
  since_ = retired.since;
  announcements_.emplace_back(std::move(retired));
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
  if (reached < jump.reach || end - reached <= *max_behind_) return event;
  if (const detail::u64 target = start_of_tail(event.key, *max_behind_ / 2); target > reached) {
    cursor_.skip_to_byte(event.key, target);
    jump = {event.next, end};
    // The rate of tokens follows from their latest checkpoint, which the jump may pass.
    const std::optional<streams::Checkpoint> checkpoint = store_.find(event.key)->checkpoint();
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
    if (stream != unfinished_.end() && is_last) {
      if (stream->second.has_ended) --unread_ended_;
      unfinished_.erase(stream);
      const auto held = store_.lock();
      note_finished(event->key);
    }
    return max_behind_ ? keep_up(std::move(*event)) : event;
  }
  return std::nullopt;
}

std::optional<protocol::Message> Feed::next() {
  std::optional<protocol::Message> message = next_message();
  const auto* event = message ? std::get_if<streams::Event>(&*message) : nullptr;
  const auto* gap = event != nullptr ? std::get_if<streams::Gap>(&event->what) : nullptr;
  if (gap != nullptr && registration_) registration_->count(*gap);
  return message;
}

std::optional<protocol::Message> Feed::next_message() {
  // Matches that have expired meanwhile are reported at once, so admitting more first could put retiring off for ever.
  if (announcements_.empty() && !cursor_.is_reporting()) {
    retire();
    if (announcements_.empty() && !queued_.empty() && unread_ended_ <= kMaxUnreadEnded / 2) admit_matches();
  }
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
    const bool may_be_done = follow_ == Follow::until_ended && unfinished_.empty();
    // A match may have been stored before the last end, and not have been noticed yet.
    if (may_be_done) queue_matches(selector_.opened_since(since_));
    while (announcements_.empty() && !queued_.empty()) admit_matches();
    if (announcements_.empty()) {
      if (may_be_done) return protocol::Done{};
      return std::exchange(said_caught_up_, true) ? std::nullopt : std::optional(protocol::CaughtUp{});
    }
  }
  protocol::Message announcement = std::move(announcements_.front());
  announcements_.pop_front();
  said_caught_up_ = false;
  return announcement;
}

}  // namespace perdix::feed
