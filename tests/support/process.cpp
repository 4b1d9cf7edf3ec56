#include "support/process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "os/clock.hpp"

namespace perdix::test {
namespace {

/// False at the end of the input, which a terminal reports as an error.
bool collect(const os::Fd& from, std::string& into) {
  std::array<char, 65536> buffer{};
  const ssize_t count = read(from.get(), buffer.data(), buffer.size());
  if (count > 0) into.append(buffer.data(), count);
  return count > 0 || (count < 0 && errno == EAGAIN);
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = os::Clock::now() + kDeadline;
  while (!condition()) {
    if (os::Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

// The main thread is a zombie while others may still hold the descriptors, and a listing of threads can miss one
// while they end. Their count cannot.
bool is_running(pid_t process) {
  constexpr int kFieldsBetweenStateAndThreads = 16;
  std::string line;
  if (!std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line)) return false;
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  char state = 0;
  int threads = 0;
  fields >> state;
  for (int field = 0; field < kFieldsBetweenStateAndThreads; ++field) fields >> line;
  fields >> threads;
  return (state != 'Z' && state != 'X') || threads > 1;
}

Process::Process(const std::vector<std::string>& arguments, Io io, std::vector<std::string> variables) {
  std::signal(SIGPIPE, SIG_IGN);
  os::Pipe errors = os::make_pipe();
  errors_ = std::move(errors.reading);
  os::Fd their_input;
  os::Fd their_output;
  if (io == Io::pipes) {
    os::Pipe input = os::make_pipe();
    os::Pipe output = os::make_pipe();
    input_ = std::move(input.writing);
    output_ = std::move(output.reading);
    their_input = std::move(input.reading);
    their_output = std::move(output.writing);
  } else {
    output_ = os::open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
    unlockpt(output_.get());
    const winsize size{24, 80, 0, 0};
    ioctl(output_.get(), TIOCSWINSZ, &size);
    input_ = os::Fd::copy_of(output_.get());
    their_input = os::open_file(ptsname(output_.get()), O_RDWR | O_NOCTTY);
    their_output = os::Fd::copy_of(their_input.get());
  }
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  os::Command command{arguments, std::move(variables), their_input.get(), their_output.get(), errors.writing.get()};
  has_terminal_ = io != Io::pipes;
  if (io == Io::session) {
    command.arguments.insert(command.arguments.begin(), {"setsid", "--ctty"});
    command.errors = command.output;
  }
  pid_ = os::spawn(command);
}

Process::~Process() {
  if (!running_) return;
  signal(SIGKILL);
  os::wait_for_exit(pid_);
}

void Process::signal(int number) const { kill(pid_, number); }

void Process::take_focus_requests(std::size_t from) {
  constexpr std::string_view kStart = "\x1b[?1004";
  from -= std::min(from, kStart.size());
  while ((from = out_.find(kStart, from)) != std::string::npos && from + kStart.size() < out_.size()) {
    wants_focus_ = out_[from + kStart.size()] == 'h';
    out_.erase(from, kStart.size() + 1);
  }
}

void Process::exchange(std::string_view& input, os::Clock::time_point deadline) {
  std::array<pollfd, 3> events{{{output_open_ ? output_.get() : -1, POLLIN, 0},
                                {errors_.get(), POLLIN, 0},
                                {input.empty() ? -1 : input_.get(), POLLOUT, 0}}};
  if (os::Clock::now() > deadline || !os::wait_for_any(events, deadline - os::Clock::now())) {
    throw Error("timed out; output so far: " + out_.substr(0, 2000) + "; errors: " + err_);
  }
  if (events[0].revents != 0) {
    const std::size_t before = out_.size();
    output_open_ = collect(output_, out_);
    if (has_terminal_) take_focus_requests(before);
  }
  if (events[1].revents != 0 && !collect(errors_, err_)) errors_.reset();
  if (events[2].revents != 0) {
    const ssize_t count = write(input_.get(), input.data(), input.size());
    if (count >= 0 || errno != EAGAIN) input.remove_prefix(count < 0 ? input.size() : count);
  }
}

void Process::send(std::string_view bytes) {
  const auto deadline = os::Clock::now() + kDeadline;
  while (!bytes.empty()) exchange(bytes, deadline);
}

const std::string& Process::await(std::string_view text) {
  const auto deadline = os::Clock::now() + kDeadline;
  for (std::string_view nothing; out_.find(text) == std::string::npos; exchange(nothing, deadline)) {
    if (!output_open_ && !errors_) throw Error("ended without printing " + std::string(text) + ": " + out_ + err_);
  }
  return out_;
}

void Process::await_focus_request() {
  const auto deadline = os::Clock::now() + kDeadline;
  for (std::string_view nothing; !wants_focus_;) exchange(nothing, deadline);
}

Outcome Process::finish() {
  input_.reset();
  const auto deadline = os::Clock::now() + kDeadline;
  for (std::string_view nothing; output_open_ || errors_;) exchange(nothing, deadline);
  running_ = false;
  return {os::wait_for_exit(pid_).value(), std::move(out_), std::move(err_)};
}

}  // namespace perdix::test
