#include "bridge/import_queue.hpp"

namespace perdix::bridge {

ImportQueue::ImportQueue(RetryLoop& retry_loop) : retry_loop_(retry_loop) {
  protocol::converse(instance_, [this](protocol::Channel& daemon) {
    daemon_ = std::move(daemon);
    daemon_->widen();
    daemon_->send(protocol::Import{});
    await_answer();
  });
}

void ImportQueue::connect() {
  daemon_ = protocol::reconnect(instance_);
  if (!daemon_) throw TransientError("perdixd has been stopped");
  daemon_->widen();
}

void ImportQueue::begin(std::string& parcels) {
  batch_.swap(parcels);
  try {
    if (daemon_ && !batch_.empty()) send();
  } catch (const protocol::Disconnected&) {
    daemon_.reset();
  } catch (const protocol::NoAnswer&) {
    daemon_.reset();
  }
}

void ImportQueue::send() {
  daemon_->send(protocol::Import{batch_});
  is_sent_ = true;
}

std::string ImportQueue::await_answer() {
  for (;; retry_loop_.wait(daemon_->fd(), std::nullopt)) {
    const std::optional<protocol::Message> answer = daemon_->poll();
    if (!answer) continue;
    if (const auto* imported = std::get_if<protocol::Imported>(&*answer)) return imported->failure;
    const auto* failure = std::get_if<protocol::Failure>(&*answer);
    throw protocol::Refused("perdixd refuses to import" + (failure != nullptr ? ": " + failure->message : ""));
  }
}

void ImportQueue::finish() {
  while (!batch_.empty()) {
    try {
      if (!daemon_) connect();
      if (!is_sent_) send();
      is_sent_ = false;
      if (const std::string failure = await_answer(); !failure.empty()) throw TransientError("perdixd " + failure);
      batch_.clear();
      retry_loop_.note_progress();
    } catch (const Error& error) {
      daemon_.reset();
      retry_loop_.back_off(TransientError(error.what()));
    }
  }
}

}  // namespace perdix::bridge
