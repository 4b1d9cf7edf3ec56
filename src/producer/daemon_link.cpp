#include "producer/daemon_link.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "os/process.hpp"
#include "producer/console.hpp"
#include "protocol/dial.hpp"

namespace perdix::producer {

using namespace std::chrono_literals;

namespace {

// What keeps a daemon from starting may pass, so one failure does not show that none can be had.
constexpr int kMaxAttempts = 5;
constexpr auto kRetryInterval = 20ms;
constexpr auto kStoppedInterval = 200ms;
constexpr auto kFailedInterval = 2s;
constexpr auto kOfferTimeout = 10s;

}  // namespace

DaemonLink::DaemonLink(Setup setup, const ring::Pages& host_ring, std::chrono::nanoseconds patience)
    : setup_(std::move(setup)), rings_{&host_ring} {
  try {
    instance_ = protocol::Instance::from_environment();
    hold_life_lock();
    greet(protocol::connect_or_start(*instance_));
    serve_daemon();
    if (channel_ && !accepted_ && os::wait_for(channel_->fd(), POLLIN, patience)) serve_daemon();
    protocol::replace_confined_daemon(*instance_);
  } catch (const Error& error) {
    if (setup_.fallback != Fallback::print) {
      stop();
      throw;
    }
    fall_back(error.what());
  }
}

/// Takes it anew if its file has been deleted, or the next daemon would give this producer up.
void DaemonLink::hold_life_lock() {
  const os::Path path = instance_->producer_lock(setup_.producer);
  if (life_lock_ && instance_->runtime().has(path)) return;
  instance_->prepare();
  std::optional<os::Fd> lock;
  instance_->runtime().create(path, [&lock](const os::Path& place) {
    // Under another name at first, since a daemon takes a file that nobody holds for that of a dead producer.
    const os::Path draft = place.native() + ".new";
    try {
      lock = os::try_lock(draft);
      if (!lock || std::rename(draft.c_str(), place.c_str()) != 0) os::fail("cannot lock", place.native());
    } catch (const Error&) {
      unlink(draft.c_str());
      throw;
    }
  });
  uninherited_lock_.emplace(lock->get());
  life_lock_ = std::move(*lock);
}

void DaemonLink::restore_files() {
  hold_life_lock();
  setup_.restore_files();
}

void DaemonLink::try_restoring_files() try { restore_files(); } catch (const Error&) {
  return;  // The job goes on being recorded, and whoever asked finds that it does not answer.
}

void DaemonLink::start() {
  thread_ = os::background_thread("perdix-link", [this] { run(); });
}

void DaemonLink::stop() {
  stopping_ = true;
  if (thread_.joinable()) {
    os::raise_event(setup_.link_event);
    thread_.join();
  }
  // Before the connection ends, so that the daemon finds the lock free at its first look.
  if (life_lock_) instance_->runtime().remove(instance_->producer_lock(setup_.producer));
  uninherited_lock_.reset();
  life_lock_.reset();
  hang_up();
  printer_.reset();
}

void DaemonLink::offer(const ring::Pages& ring) {
  std::unique_lock held(mutex_);
  rings_.push_back(&ring);
  os::raise_event(setup_.link_event);
  stepped_.wait_for(held, kOfferTimeout, [this] { return passed_on_ == rings_.size() || state_ != State::read; });
}

void DaemonLink::offer_pipe(detail::u32 stream, const os::Fd& pipe) {
  std::unique_lock held(mutex_);
  pipes_[stream] = os::Fd::copy_of(pipe.get());
  unoffered_pipes_.insert(stream);
  os::raise_event(setup_.link_event);
  stepped_.wait_for(held, kOfferTimeout, [this] { return unoffered_pipes_.empty() || state_ != State::read; });
}

void DaemonLink::withdraw_pipe(detail::u32 stream) {
  const std::scoped_lock held(mutex_);
  pipes_.erase(stream);
  unoffered_pipes_.erase(stream);
}

void DaemonLink::offer_new_pipes() {
  for (std::unique_lock held(mutex_); !unoffered_pipes_.empty();) {
    const detail::u32 stream = *unoffered_pipes_.begin();
    const os::Fd pipe = os::Fd::copy_of(pipes_.at(stream).get());
    held.unlock();
    channel_->send(protocol::OfferPipe{stream}, &pipe);
    held.lock();
    unoffered_pipes_.erase(stream);
  }
}

void DaemonLink::give_up_waiting() {
  has_given_up_ = true;
  os::raise_event(setup_.link_event);
}

std::string DaemonLink::failure() const {
  const std::scoped_lock held(mutex_);
  return failure_;
}

std::optional<protocol::Channel> DaemonLink::ask() const {
  return state_ == State::read ? protocol::reconnect(*instance_) : std::nullopt;
}

std::vector<const ring::Pages*> DaemonLink::take_new_rings() {
  const std::scoped_lock held(mutex_);
  return {rings_.begin() + static_cast<std::ptrdiff_t>(std::exchange(offered_, rings_.size())), rings_.end()};
}

void DaemonLink::greet(protocol::Channel channel) {
  uninherited_socket_.emplace(channel.fd());
  channel_ = std::move(channel);
  offered_ = 0;
  for (const std::scoped_lock held(mutex_); const auto& [stream, pipe] : pipes_) unoffered_pipes_.insert(stream);
  state_ = State::read;
  const os::Fd event = os::Fd::copy_of(setup_.reader_event);
  try {
    channel_->send(protocol::Produce{setup_.producer, getpid(), os::this_program().filename()}, &event);
  } catch (const protocol::Disconnected&) {
    hang_up();
  }
}

void DaemonLink::serve_daemon() {
  if (!channel_) return;
  try {
    while (const auto message = channel_->poll()) {
      if (const auto* failure = std::get_if<protocol::Failure>(&*message)) {
        throw protocol::Refused("perdixd refused this producer: " + failure->message);
      }
      if (std::holds_alternative<protocol::RestoreFiles>(*message)) try_restoring_files();
      failed_attempts_ = 0;
      accepted_ = true;
    }
    for (const ring::Pages* ring : take_new_rings()) channel_->send(protocol::OfferRing{}, &ring->file());
    offer_new_pipes();
  } catch (const protocol::Disconnected&) {
    hang_up();
  }
}

void DaemonLink::hang_up() {
  uninherited_socket_.reset();
  channel_.reset();
}

os::Timeout DaemonLink::reconnect() {
  std::optional<protocol::Channel> channel;
  try {
    if (failed_attempts_++ != 0) std::this_thread::sleep_for(kRetryInterval);
    restore_files();
    channel = protocol::reconnect(*instance_);
  } catch (const Error&) {
    if (failed_attempts_ < kMaxAttempts) return 0ms;
    if (setup_.fallback != Fallback::retry || has_given_up_) throw;
    state_ = State::daemon_stopped;
    return kFailedInterval;
  }
  if (channel) {
    greet(std::move(*channel));
    return 0ms;
  }
  if (has_given_up_ || setup_.fallback == Fallback::fail) throw Error("perdixd was stopped");
  failed_attempts_ = 0;
  state_ = State::daemon_stopped;
  return kStoppedInterval;
}

void DaemonLink::fall_back(const std::string& cause) {
  hang_up();
  if (setup_.fallback == Fallback::print && !printer_) {
    warn(cause + "; printing to standard output instead");
    printer_.emplace();
    offered_ = 0;
    state_ = State::printed;
    return;
  }
  if (setup_.fallback == Fallback::print) warn(cause + "; all further output is dropped");
  printer_.reset();
  {
    const std::scoped_lock held(mutex_);
    failure_ = cause;
  }
  state_ = State::failed;
  setup_.on_failure();
}

os::Timeout DaemonLink::step() {
  if (state_ == State::failed) return std::nullopt;
  const os::Timeout next_maintenance = setup_.maintain();
  if (printer_) {
    for (const ring::Pages* ring : take_new_rings()) printer_->add(*ring);
    os::clear_event(setup_.reader_event);
    return os::sooner(next_maintenance, printer_->print());
  }
  serve_daemon();
  return channel_ ? next_maintenance : os::sooner(next_maintenance, reconnect());
}

void DaemonLink::run() {
  for (;;) {
    os::clear_event(setup_.link_event);
    if (stopping_) return;
    os::Timeout timeout = 0ms;
    try {
      timeout = step();
    } catch (const std::exception& error) {
      fall_back(error.what());
    }
    if (const std::scoped_lock held(mutex_); channel_) passed_on_ = offered_;
    stepped_.notify_all();
    const int socket = channel_ ? channel_->fd() : -1;
    std::array<pollfd, 2> events{
        {{setup_.link_event, POLLIN, 0}, {printer_ ? setup_.reader_event : socket, POLLIN, 0}}};
    os::wait_for_any(events, timeout);
  }
}

}  // namespace perdix::producer
