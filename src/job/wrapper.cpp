#include "job/wrapper.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "job/child.hpp"
#include "job/control.hpp"
#include "job/guard.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"

namespace perdix::job {

using namespace std::chrono_literals;

namespace {

constexpr std::size_t kPipeBytes = std::size_t{64} << 10;
// A job that was told to end has done so, and the reader of its output takes no more.
constexpr auto kTimeForStalledReader = 5s;

/// Passes one of the job's outputs on. It has a thread, so that a reader who stalls holds up nothing else.
class Pump {
 public:
  using Record = std::function<void(std::string_view)>;

  Pump(os::Fd from, int to, Record record, int finished_event)
      : from_(std::move(from)), to_(to), record_(std::move(record)) {
    thread_ = os::background_thread("perdix-pump", [this, finished_event] {
      run();
      finished_ = true;
      os::raise_event(finished_event);
    });
  }

  ~Pump() {
    job_has_exited();
    thread_.join();
  }

  void job_has_exited() const { os::raise_event(exited_.get()); }
  bool is_finished() const { return finished_; }

  // Once it has finished.
  const std::string& failure() const { return failure_; }
  /// If processes that the job left behind still have the pipe, has `cat` go on with it, and returns true.
  bool hand_over() const {
    if (from_ && access("/bin/cat", X_OK) == 0)
      os::spawn({.arguments = {"/bin/cat"}, .input = from_.get(), .output = to_});
    return static_cast<bool>(from_);
  }

 private:
  void run() {
    std::vector<char> buffer(kPipeBytes);
    std::optional<os::Clock::time_point> deadline;
    try {
      for (std::size_t late_bytes = 0; !deadline || late_bytes <= kMostBufferedBytes || os::Clock::now() < *deadline;) {
        std::array<pollfd, 2> events{{{from_.get(), POLLIN, 0}, {deadline ? -1 : exited_.get(), POLLIN, 0}}};
        if (!os::wait_for_any(events, deadline ? os::Timeout(*deadline - os::Clock::now()) : std::nullopt)) return;
        if (events[1].revents != 0) deadline = os::Clock::now() + kTimeForStragglers;
        if (events[0].revents == 0) continue;
        const std::string_view bytes = os::read_some(from_.get(), buffer, "the job's output");
        if (bytes.empty()) {
          from_.reset();
          return;
        }
        if (deadline) late_bytes += bytes.size();
        record_(bytes);
        if (to_ >= 0) os::write_all(to_, bytes, to_ == STDOUT_FILENO ? "standard output" : "standard error");
      }
    } catch (const os::SystemError& error) {
      if (error.code() != EPIPE) failure_ = error.what();
      // The job's next write fails in turn. What it has written is still recorded.
      const ssize_t count =
          os::wait_for(from_.get(), POLLIN, 0ms) ? read(from_.get(), buffer.data(), buffer.size()) : 0;
      from_.reset();
      if (count > 0) record_({buffer.data(), static_cast<std::size_t>(count)});
    }
  }

  os::Fd from_;
  int to_;
  Record record_;
  os::Fd exited_ = os::make_event();
  std::atomic<bool> finished_ = false;
  std::string failure_;
  std::thread thread_;
};

/// Then one pipe serves both, which keeps their order.
bool outputs_are_one_file() {
  struct stat output{};
  struct stat errors{};
  return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
         output.st_ino == errors.st_ino;
}

/// -1 for one that is closed.
int if_open(int fd) { return fcntl(fd, F_GETFD) < 0 ? -1 : fd; }

bool has_controlling_terminal() {
  return static_cast<bool>(os::Fd(open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)));
}

std::vector<int> watched_signals(bool has_own_group) {
  std::vector<int> signals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
  if (has_own_group) signals.insert(signals.end(), {SIGTSTP, SIGCONT});
  return signals;
}

class Wrapper final : Control::Handler {
 public:
  Wrapper(const Order& order, bool has_own_group, Recorder& recorder, const Guard& guard)
      : has_own_group_(has_own_group),
        signals_(watched_signals(has_own_group)),
        recorder_(recorder),
        guard_(guard),
        control_(recorder.listener(), *this) {
    os::Pipe output = os::make_pipe();
    std::optional<os::Pipe> errors;
    if (!outputs_are_one_file()) errors = os::make_pipe();
    job_.emplace(os::Command{.arguments = order.command,
                             .input = if_open(STDIN_FILENO),
                             .output = output.writing.get(),
                             .errors = (errors ? *errors : output).writing.get(),
                             .has_own_group = has_own_group,
                             .keeps_ignored_signals = true},
                 recorder);
    guard.watch(job_->id());
    // So that whoever feeds the job finds out when it closes its input.
    dup2(os::open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    const Pump::Record record = [this](std::string_view bytes) {
      const std::scoped_lock held(recording_);
      recorder_.record(bytes);
    };
    pumps_.emplace_back(std::move(output.reading), if_open(STDOUT_FILENO), record, pump_event_.get());
    if (errors) pumps_.emplace_back(std::move(errors->reading), if_open(STDERR_FILENO), record, pump_event_.get());
  }

  Exit run(const std::function<void(const std::string&)>& warn) {
    while (!status_ || !std::ranges::all_of(pumps_, &Pump::is_finished)) {
      if (!step()) abandon_output();
    }
    streams::Ending ending{.exit = status_};
    int status = *status_;
    for (const Pump& pump : pumps_) {
      if (pump.hand_over()) ending.reason = "it left processes behind, whose further output is not recorded";
      if (pump.failure().empty()) continue;
      warn(pump.failure());
      if (status == 0) status = 1;
    }
    if (const auto failure = recorder_.finish(ending)) warn("some output is missing from history: " + *failure);
    return {status, was_interrupted_};
  }

 private:
  /// False if the output has to be given up.
  bool step() {
    std::array<pollfd, 2> events{{{signals_.fd(), POLLIN, 0}, {pump_event_.get(), POLLIN, 0}}};
    if (status_ && told_to_end_ && !deadline_) deadline_ = os::Clock::now() + kTimeForStalledReader;
    if (deadline_ && os::Clock::now() >= *deadline_) return false;
    control_.serve(events, deadline_ ? os::Timeout(*deadline_ - os::Clock::now()) : job_->timeout());
    os::clear_event(pump_event_.get());
    while (const auto signal = signals_.take()) forward(*signal);
    if (status_) return true;
    status_ = job_->poll();
    if (status_) std::ranges::for_each(pumps_, &Pump::job_has_exited);
    return true;
  }

  [[noreturn]] void abandon_output() {
    const std::scoped_lock held(recording_);
    recorder_.finish({.reason = "its last output was never read, and is not recorded", .exit = status_});
    std::_Exit(*status_);
  }

  void forward(int signal) {
    if (signal == SIGCHLD) return;
    told_to_end_ |= asks_to_end(signal);
    if (has_own_group_) {
      job_->signal_all(signal);
    } else if (guard_.has_witnessed(signal)) {
      was_interrupted_ |= signal == SIGINT;
    } else if (!status_) {
      kill(job_->id(), signal);
    }
  }

  void on_message(PeerId peer, const protocol::Message& message) override {
    if (const auto* signal = std::get_if<protocol::Signal>(&message)) {
      told_to_end_ |= asks_to_end(signal->number);
      job_->kill_on_request(signal->number);
      control_.answer(peer, protocol::Done{});
    } else if (std::holds_alternative<protocol::Stop>(message)) {
      job_->signal_all(SIGHUP);
    } else {
      throw Error("the job has no terminal");
    }
  }

  bool has_own_group_;
  os::Signals signals_;
  Recorder& recorder_;
  const Guard& guard_;
  std::optional<Child> job_;
  std::mutex recording_;
  Control control_;
  std::optional<int> status_;
  bool told_to_end_ = false;
  bool was_interrupted_ = false;
  std::optional<os::Clock::time_point> deadline_;
  os::Fd pump_event_ = os::make_event();
  std::list<Pump> pumps_;
};

}  // namespace

Exit wrap(const Order& order, const std::function<void(const std::string&)>& warn) {
  setenv("PYTHONUNBUFFERED", "1", 0);
  // A job gets a process group of its own, so that a signal to the wrapper reaches all of it. Under a terminal it stays
  // in the wrapper's, or it could not read from there, nor be stopped by Ctrl-Z.
  const bool has_own_group = !has_controlling_terminal();
  std::optional<Guard> guard(std::in_place, has_own_group);
  std::optional<Recorder> recorder;
  try {
    recorder.emplace(order, std::nullopt);
  } catch (const NameInUse&) {
    throw;
  } catch (const Error& error) {
    // Logging never takes a job down.
    warn(std::string(error.what()) + "; the job runs, and is not recorded");
    guard.reset();
    become(order.command);
  }
  return Wrapper(order, has_own_group, *recorder, *guard).run(warn);
}

}  // namespace perdix::job
