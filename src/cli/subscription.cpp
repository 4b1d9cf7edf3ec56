#include "cli/subscription.hpp"

#include <thread>

#include "protocol/dial.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

namespace {

constexpr int kMostAttempts = 20;
constexpr auto kRetryInterval = 10ms;
constexpr auto kStoppedInterval = 200ms;

}  // namespace

Subscription::Subscription(protocol::Read request)
    : request_(std::move(request)), channel_(protocol::connect_or_start(instance_)) {
  channel_->queue(request_);
  if (request_.resume) {
    for (const protocol::Bookmark& bookmark : request_.resume->bookmarks) starts_[bookmark.key] = bookmark.position;
  }
}

os::Timeout Subscription::timeout() const {
  if (!channel_) return kStoppedInterval;
  return channel_->queued_bytes() != 0 ? os::Timeout(1ms) : std::nullopt;
}

bool Subscription::reconnect() {
  while (!channel_) {
    std::this_thread::sleep_for(kRetryInterval * fruitless_attempts_);
    try {
      channel_ = protocol::reconnect(instance_);
      if (!channel_) break;
    } catch (const Error&) {
      if (++fruitless_attempts_ >= kMostAttempts) throw;
    }
  }
  if (!channel_) {
    if (request_.follow != protocol::Follow::forever) throw Error("perdixd was stopped before all had been read");
    return false;
  }

  // A tail has no positions to go on from until each stream's first chunk has come, so it asks for the same again.
  protocol::Read request = request_;
  if (since_) {
    request.resume = protocol::Resume{*since_};
    for (const auto& [key, position] : positions_) request.resume->bookmarks.push_back({key, position});
  }
  channel_->queue(request);
  return true;
}

bool Subscription::is_news(const protocol::Message& message) {
  if (const auto* failure = std::get_if<protocol::Failure>(&message)) throw Error(failure->message);
  if (const auto* info = std::get_if<streams::Info>(&message)) {
    return positions_.try_emplace(info->key, starts_[info->key]).second;
  }
  if (const auto* begin = std::get_if<protocol::Begin>(&message)) {
    return !std::exchange(since_, since_.value_or(begin->time));
  }
  fruitless_attempts_ = 0;
  if (const auto* event = std::get_if<streams::Event>(&message)) {
    streams::Position& position = positions_.at(event->key);
    if (event->at.chunk < position.chunk) return false;
    position = event->next;
  }
  return true;
}

std::optional<protocol::Message> Subscription::poll() {
  while (channel_ || reconnect()) {
    try {
      channel_->flush();
      std::optional<protocol::Message> message = channel_->poll();
      if (!message || is_news(*message)) return message;
      // What has become of a known stream while no daemon was there to say.
      if (auto* info = std::get_if<streams::Info>(&*message)) return protocol::Update{std::move(*info)};
    } catch (const protocol::Disconnected&) {
      if (++fruitless_attempts_ >= kMostAttempts) throw;
      channel_.reset();
    }
  }
  return std::nullopt;
}

}  // namespace perdix::cli
