#include "client/reader.hpp"

#include "client/folder_feed.hpp"

namespace perdix::client {

Reader::Reader(protocol::Read request, const Location& location) {
  if (location.is_daemon()) {
    daemon_.emplace(std::move(request));
  } else {
    folders_ = std::make_shared<FolderFeed>(location, std::move(request));
  }
}

os::Timeout Reader::timeout() const {
  if (is_done_) return std::nullopt;
  return daemon_ ? daemon_->timeout() : folders_->timeout();
}

void Reader::ask_again() { daemon_ ? daemon_->ask_again() : folders_->ask_again(); }

std::vector<std::string> Reader::take_notices() {
  return folders_ ? folders_->take_notices() : std::vector<std::string>();
}

std::optional<protocol::Message> Reader::poll() {
  if (is_done_) return std::nullopt;
  std::optional<protocol::Message> message = daemon_ ? daemon_->poll() : folders_->poll();
  if (!message) return std::nullopt;
  if (const auto* begin = std::get_if<protocol::Begin>(&*message)) since_ = begin->time;
  is_done_ = std::holds_alternative<protocol::Done>(*message);
  is_caught_up_ = is_done_ || std::holds_alternative<protocol::CaughtUp>(*message);
  has_caught_up_ = has_caught_up_ || is_caught_up_;
  return message;
}

std::optional<protocol::Message> Reader::next(Deadline deadline) {
  while (!is_done_) {
    const os::Timeout left = deadline ? os::Timeout(*deadline - os::Clock::now()) : std::nullopt;
    if (left && left->count() <= 0) break;
    if (std::optional<protocol::Message> message = poll()) return message;
    os::wait_for(waiting().fd, POLLIN, os::sooner(left, timeout()));
  }
  return std::nullopt;
}

void Reader::decode_into(Consumer& consumer, Merger::Options options) {
  if (!merger_) merger_ = std::make_unique<Merger>(options);
  merger_->pass_to(consumer);
}

bool Reader::step() {
  if (merger_->pass_on_due()) return true;
  const std::optional<protocol::Message> message = poll();
  if (message) decode(*message);
  return message.has_value();
}

void Reader::read_all() {
  while (const std::optional<protocol::Message> message = next()) decode(*message);
  merger_->finish();
}

const streams::Info* info_in(const protocol::Message& message) {
  const auto* update = std::get_if<protocol::Update>(&message);
  return update != nullptr ? &update->info : std::get_if<streams::Info>(&message);
}

protocol::Read read_of(const std::vector<streams::Info>& streams, protocol::Follow follow) {
  protocol::Read request{.follow = follow, .resume = protocol::Resume{~detail::u64{0}}};
  request.single = follow != protocol::Follow::no;  // Such a read takes no new matches.
  for (const streams::Info& info : streams) request.resume->bookmarks.push_back({info.key});
  return request;
}

}  // namespace perdix::client
