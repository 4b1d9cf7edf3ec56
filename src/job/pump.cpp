#include "job/pump.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "job/child.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"

namespace perdix::job {
namespace {

constexpr std::size_t kPipeBytes = std::size_t{64} << 10;

}  // namespace

Pump::Pump(os::Fd from, int to, Record record, int changed_event, SharedOutput* shared)
    : from_(std::move(from)),
      to_(to),
      record_(std::move(record)),
      changed_event_(changed_event),
      shared_(shared),
      buffer_(kPipeBytes, '\0'),
      thread_(os::background_thread("perdix-pump", [this] { run(); })) {}

void Pump::enter(State state) {
  state_ = state;
  os::raise_event(changed_event_);
}

void Pump::check_shared_output() const {
  if (os::wait_for(shared_->closed_event(), POLLIN, std::chrono::seconds(0))) {
    throw os::SystemError("cannot write to standard output", EPIPE);
  }
}

std::size_t Pump::pass_on() {
  const std::string_view bytes = os::read_some(from_.get(), buffer_, "the job's output");
  if (bytes.empty()) return 0;
  const std::uint64_t read_at = os::wall_time();
  record_(bytes);
  if (shared_ != nullptr) {
    shared_->write(bytes, read_at);
    check_shared_output();
  } else if (to_ >= 0) {
    os::write_all(to_, bytes, to_ == STDOUT_FILENO ? "standard output" : "standard error");
  }
  return bytes.size();
}

bool Pump::pass_jobs_output() {
  std::optional<os::Clock::time_point> deadline;
  for (std::size_t late_bytes = 0; !deadline || late_bytes <= kMaxBufferedBytes || os::Clock::now() < *deadline;) {
    std::array<pollfd, 3> events{{{from_.get(), POLLIN, 0},
                                  {deadline ? -1 : exited_.get(), POLLIN, 0},
                                  {shared_ != nullptr ? shared_->closed_event() : -1, POLLIN, 0}}};
    if (!os::wait_for_any(events, deadline ? os::Timeout(*deadline - os::Clock::now()) : std::nullopt)) break;
    if (shared_ != nullptr && events[2].revents != 0) check_shared_output();
    if (events[1].revents != 0) deadline = os::Clock::now() + kTimeForStragglers;
    if (events[0].revents == 0) continue;
    const std::size_t size = pass_on();
    if (size == 0) return false;
    if (deadline) late_bytes += size;
  }
  return true;
}

void Pump::run() {
  try {
    bool is_open = pass_jobs_output();
    if (is_open) enter(State::lingering);
    while (is_open) is_open = pass_on() != 0;
  } catch (const os::SystemError& error) {
    if (error.code() != EPIPE) failure_ = error.what();
    // The job's next write fails in turn. What it has written is still recorded.
    const bool has_more = os::wait_for(from_.get(), POLLIN, std::chrono::seconds(0));
    const ssize_t count = has_more ? read(from_.get(), buffer_.data(), buffer_.size()) : 0;
    from_.reset();
    if (count > 0) record_({buffer_.data(), static_cast<std::size_t>(count)});
  }
  enter(State::finished);
}

}  // namespace perdix::job
