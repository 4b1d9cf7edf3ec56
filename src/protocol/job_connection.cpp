#include "protocol/job_connection.hpp"

#include <algorithm>

#include <poll.h>

#include "os/socket.hpp"
#include "protocol/dial.hpp"

namespace perdix::protocol {
namespace {

constexpr std::chrono::milliseconds kTimeToLook{500};

}  // namespace

JobConnection::JobConnection(const Instance& instance, streams::Key job) {
  instance.check_runtime();
  channel_ = connect_at(instance.job_socket(job.producer));
}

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
  std::error_code none;
  const std::filesystem::directory_iterator entries(sample.parent_path(), none);
  return std::any_of(begin(entries), end(entries), [&](const std::filesystem::directory_entry& entry) {
    return entry.path().extension() == sample.extension() && os::connect_to(entry.path());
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
