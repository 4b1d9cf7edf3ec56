#include "protocol/job_connection.hpp"

#include <algorithm>
#include <thread>

#include <poll.h>

#include "os/clock.hpp"
#include "protocol/dial.hpp"

namespace perdix::protocol {
namespace {

constexpr std::chrono::milliseconds kTimeToLook{500};
constexpr std::chrono::seconds kTimeToListenAgain{5};
constexpr std::chrono::milliseconds kRestoreInterval{5};

/// False if no daemon is connected to that producer.
bool have_files_restored(const Instance& instance, u64 producer) try {
  std::optional<Channel> daemon = connect_if_running(instance);
  if (!daemon) return false;
  daemon->send(RestoreFiles{producer});
  daemon->expect<Done>(kTimeToListenAgain);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

std::optional<Channel> connect_to_job(const Instance& instance, streams::Key job) {
  const os::Path socket = instance.job_socket(job.producer);
  const os::Clock::time_point deadline = os::Clock::now() + kTimeToListenAgain;
  while (!instance.runtime().has(socket) && os::Clock::now() < deadline &&
         have_files_restored(instance, job.producer)) {
    std::this_thread::sleep_for(kRestoreInterval);
  }
  return connect_at(instance, socket);
}

JobConnection::JobConnection(const Instance& instance, streams::Key job) : channel_(connect_to_job(instance, job)) {}

void JobConnection::post(const Message& message) {
  if (channel_) channel_->queue(message);
  flush();
}

void JobConnection::flush() {
  try {
    if (channel_) channel_->flush();
  } catch (const Disconnected&) {
    channel_.reset();
  }
}

pollfd JobConnection::waiting() const {
  return {channel_ ? channel_->fd() : -1, static_cast<short>(POLLIN | (waiting_fd() >= 0 ? POLLOUT : 0)), 0};
}

std::optional<Message> JobConnection::poll() try {
  if (!channel_) return std::nullopt;
  channel_->shrink();
  return channel_->poll();
} catch (const Error&) {
  channel_.reset();  // History says what has become of the job.
  return std::nullopt;
}

bool JobConnection::call(const Message& request) {
  for (post(request); waiting_fd() >= 0; flush()) os::wait_for(waiting_fd(), POLLOUT);
  try {
    if (channel_) channel_->expect<Done>(std::nullopt);
  } catch (const Disconnected&) {
    channel_.reset();
  }
  return channel_.has_value();
}

bool has_jobs(const Instance& instance) {
  const os::Path sample = instance.job_socket(0);
  return std::ranges::any_of(instance.runtime().list(sample.parent_path()), [&](const os::Path& entry) {
    return entry.extension() == sample.extension() && instance.runtime().connect(entry);
  });
}

void look_at(const Instance& instance, streams::Key key) {
  try {
    std::optional<Channel> daemon = connect_if_running(instance);
    if (!daemon) return;
    daemon->send(LookAt{key});
    daemon->expect<Done>(kTimeToLook);
  } catch (const Error&) {
    return;  // The flag stays up, which the next look mends.
  }
}

}  // namespace perdix::protocol
