#include "cli/overview/feed.hpp"

namespace perdix::cli {

BoardFeed::BoardFeed(protocol::Read request, std::shared_ptr<overview::Board> board)
    : board_(std::move(board)), subscription_(std::move(request)) {}

bool BoardFeed::step() {
  const std::optional<protocol::Message> message = is_paused() ? std::nullopt : subscription_.poll();
  if (!message) return false;
  if (const auto* event = std::get_if<streams::Event>(&*message)) {
    caught_up_ = false;
    merger_.push(*event);
  } else if (const auto* info = std::get_if<streams::Info>(&*message)) {
    merger_.add(*info);
  } else if (const auto* update = std::get_if<protocol::Update>(&*message)) {
    board_->update(update->info);
  } else if (std::holds_alternative<protocol::CaughtUp>(*message)) {
    caught_up_ = true;
    merger_.release();
  }
  return true;
}

void BoardFeed::add(const streams::Info& info) {
  keys_.push_back(info.key);
  board_->add(info);
}

void BoardFeed::start(std::size_t stream, streams::Position position) {
  board_->start(keys_[stream], position.before.bytes);
}

void BoardFeed::record(std::size_t stream, const ring::Record& record) {
  board_->write(keys_[stream], record.text, record.time, record.level, record.role);
}

void BoardFeed::checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) {
  board_->checkpoint(keys_[stream], checkpoint);
}

}  // namespace perdix::cli
