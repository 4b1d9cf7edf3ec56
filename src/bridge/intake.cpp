#include "bridge/intake.hpp"

namespace perdix::bridge {

Intake::Intake(Shift& shift) : shift_(shift) {
  protocol::converse(instance_, [this](protocol::Channel& daemon) {
    daemon_ = std::move(daemon);
    daemon_->widen();
    daemon_->send(protocol::Import{});
    await_answer();
  });
}

void Intake::connect() {
  daemon_ = protocol::reconnect(instance_);
  if (!daemon_) throw Trouble("perdixd has been stopped");
  daemon_->widen();
}

void Intake::begin(std::string& parcels) {
  batch_.swap(parcels);
  try {
    if (daemon_ && !batch_.empty()) send();
  } catch (const protocol::Disconnected&) {
    daemon_.reset();
  } catch (const protocol::NoAnswer&) {
    daemon_.reset();
  }
}

void Intake::send() {
  daemon_->send(protocol::Import{batch_});
  is_sent_ = true;
}

std::string Intake::await_answer() {
  for (;; shift_.wait(daemon_->fd(), std::nullopt)) {
    const std::optional<protocol::Message> answer = daemon_->poll();
    if (!answer) continue;
    if (const auto* imported = std::get_if<protocol::Imported>(&*answer)) return imported->trouble;
    const auto* failure = std::get_if<protocol::Failure>(&*answer);
    throw protocol::Refused("perdixd refuses to import" + (failure != nullptr ? ": " + failure->message : "") +
                            "; if it is older than this program, run 'perdixd --replace --detach'");
  }
}

void Intake::finish() {
  while (!batch_.empty()) {
    try {
      if (!daemon_) connect();
      if (!is_sent_) send();
      is_sent_ = false;
      if (const std::string trouble = await_answer(); !trouble.empty()) throw Trouble("perdixd " + trouble);
      batch_.clear();
      shift_.note_progress();
    } catch (const Error& error) {
      daemon_.reset();
      shift_.endure(Trouble(error.what()));
    }
  }
}

}  // namespace perdix::bridge
