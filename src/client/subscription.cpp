#include "client/subscription.hpp"

#include <algorithm>
#include <limits>

#include "history/departures.hpp"
#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::client {

using namespace std::chrono_literals;

namespace {

constexpr int kMaxFailedStarts = 10;
constexpr auto kTimeBetweenTries = 200ms;

}  // namespace

Subscription::Subscription(protocol::Read request)
    : request_(std::move(request)), channel_(protocol::connect_or_start(instance_)) {
  channel_->queue(request_);
  if (request_.resume) {
    for (const protocol::Bookmark& bookmark : request_.resume->bookmarks) starts_[bookmark.key] = bookmark.position;
  }
}

os::Timeout Subscription::timeout() const {
  if (since_ && !due_.empty()) return 0ms;
  if (!channel_) return std::max<os::Clock::duration>(retry_at_ - os::Clock::now(), 0ms);
  return channel_->queued_bytes() != 0 ? os::Timeout(1ms) : std::nullopt;
}

void Subscription::ask_again() {
  channel_.reset();
  retry_at_ = {};
  outlasts_stop_ = false;
}

bool Subscription::reconnect() {
  if (os::Clock::now() < retry_at_) return false;
  retry_at_ = os::Clock::now() + kTimeBetweenTries;
  try {
    channel_ = protocol::reconnect(instance_);
  } catch (const Error&) {
    if (++failed_starts_ >= kMaxFailedStarts) throw;
    return false;
  }
  failed_starts_ = 0;
  if (!channel_) {
    if (!outlasts_stop_) throw Error("perdixd was stopped before all had been read");
    return false;
  }

  // A tail has no positions to go on from until each stream's first chunk has come, so it asks for the same again.
  protocol::Read request = request_;
  if (since_) {
    request.resume = protocol::Resume{*since_};
    for (auto& [key, stream] : streams_) {
      request.resume->bookmarks.push_back({key, stream.position});
      stream.is_known = false;
    }
  } else {
    streams_.clear();
    due_.clear();
  }
  channel_->queue(request);
  return true;
}

void Subscription::take_info(streams::Info info) {
  const auto start = starts_.find(info.key);
  const streams::Position position = start != starts_.end() ? start->second : streams::Position{};
  const auto [found, is_new] = streams_.try_emplace(info.key, Announced{info.title(), position});
  Announced& stream = found->second;
  stream.is_known = true;
  stream.is_over |= request_.states_only && info.ending;
  if (is_new) {
    due_.emplace_back(std::move(info));
  } else {
    due_.emplace_back(protocol::Update{std::move(info)});  // Also what became of it while no daemon was there to say.
  }
}

void Subscription::begin(const protocol::Begin& begin) {
  if (since_) {
    if (request_.follow == protocol::Follow::forever) report_departed_streams();
    report_vanished_streams();
  } else {
    since_ = begin.time;
    due_.emplace_back(begin);
    starts_.clear();
    request_.resume.reset();
  }
}

void Subscription::report_expiry(streams::Key key, streams::Position at) {
  due_.emplace_back(streams::Event{key, at, at, 0, streams::Gap{.reason = "expired", .is_counted = false}});
  due_.emplace_back(streams::Event{key, at, at, 0, streams::Ending{}});
}

/// Those that came and went while it had no daemon. Once `since_` has passed them, nothing else would tell of them.
void Subscription::report_departed_streams() {
  const std::vector<streams::Pattern> patterns = streams::parse_patterns(request_.patterns);
  for (streams::Info& info : history::read_departures(instance_.history()).streams) {
    const streams::Definition& stream = info.definition;
    const auto takes_it = [&](const streams::Pattern& pattern) {
      return pattern.takes_run(stream.run) &&
             (request_.single ? pattern.is(stream.name) : pattern.matches(stream.name));
    };
    if (stream.opened < *since_ || stream.name.empty() || std::ranges::none_of(patterns, takes_it)) continue;
    // Past any event, in case the daemon still remembers it.
    const Announced over{info.title(), {std::numeric_limits<detail::u64>::max()}, true};
    if (!streams_.try_emplace(info.key, over).second) continue;
    const streams::Key key = info.key;
    due_.emplace_back(std::move(info));
    report_expiry(key, {});
  }
}

/// A daemon remembers a deleted stream for those who are reading it, but the next daemon cannot.
void Subscription::report_vanished_streams() {
  protocol::Retired vanished{*since_};
  for (auto& [key, stream] : streams_) {
    if (stream.is_known) continue;
    vanished.keys.push_back(key);
    if (std::exchange(stream.is_over, true)) continue;
    if (request_.states_only) {
      if (request_.follow != protocol::Follow::until_ended) continue;
      throw Error(streams::quoted(stream.title) + " was removed before its end was seen");
    }
    report_expiry(key, stream.position);
  }
  if (request_.follow != protocol::Follow::forever || vanished.keys.empty()) return;
  forget(vanished);
  due_.emplace_back(std::move(vanished));
}

void Subscription::forget(const protocol::Retired& retired) {
  since_ = retired.since;
  for (const streams::Key key : retired.keys) streams_.erase(key);
}

bool Subscription::take_event(const streams::Event& event) {
  Announced& stream = streams_.at(event.key);
  if (event.at.chunk < stream.position.chunk) return false;
  stream.position = event.next;
  stream.is_over |= std::holds_alternative<streams::Ending>(event.what);
  return true;
}

std::optional<protocol::Message> Subscription::poll() {
  while (!since_ || due_.empty()) {
    if (!channel_ && !reconnect()) return std::nullopt;
    try {
      channel_->flush();
      std::optional<protocol::Message> message = channel_->poll();
      if (!message) return std::nullopt;
      if (const auto* failure = std::get_if<protocol::Failure>(&*message)) throw Error(failure->message);
      if (auto* info = std::get_if<streams::Info>(&*message)) {
        take_info(std::move(*info));
      } else if (auto* update = std::get_if<protocol::Update>(&*message)) {
        if (!streams_.contains(update->info.key)) return message;  // It has been retired.
        take_info(std::move(update->info));
      } else if (const auto* beginning = std::get_if<protocol::Begin>(&*message)) {
        begin(*beginning);
      } else {
        retries_.note_progress();
        if (const auto* retired = std::get_if<protocol::Retired>(&*message)) forget(*retired);
        const auto* event = std::get_if<streams::Event>(&*message);
        if (event == nullptr || take_event(*event)) return message;
      }
    } catch (const protocol::Disconnected&) {
      channel_.reset();
      retry_at_ = os::Clock::now() + retries_.next_pause();
    }
  }
  protocol::Message message = std::move(due_.front());
  due_.pop_front();
  return message;
}

}  // namespace perdix::client
