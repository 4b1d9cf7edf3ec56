#include "job/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <list>
#include <mutex>

#include "job/child.hpp"
#include "job/control.hpp"
#include "job/pump.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "os/signals.hpp"

namespace perdix::job {
namespace {

// A job that was told to end has done so, and the reader of its output takes no more.
constexpr std::chrono::seconds kTimeForStalledReader{5};
constexpr std::chrono::milliseconds kTimeBetweenNotes{200};
// The system signals a group's members one after another.
constexpr timespec kGroupSignalTimeout{0, 20'000'000};

/// Then one pipe serves both, which keeps their order.
bool outputs_are_one_file() {
  struct stat output{};
  struct stat errors{};
  return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
         output.st_ino == errors.st_ino;
}

/// -1 for one that is closed.
int if_open(int fd) { return fcntl(fd, F_GETFD) < 0 ? -1 : fd; }

/// The caller's descriptors, but for the standard ones.
std::vector<os::Fd> inherited_descriptors() {
  std::vector<os::Fd> inherited;
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unknown)) {
    const int fd = std::stoi(entry.path().filename());
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0) inherited.emplace_back(fd);
  }
  return inherited;
}

/// Whether a signal that the wrapper receives has gone to its whole process group, in which this process is too.
bool went_to_group(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  return os::retry([&] { return sigtimedwait(&one, nullptr, &kGroupSignalTimeout); }) == signal;
}

class Supervisor final : Control::Handler {
 public:
  Supervisor(bool has_own_group, os::Fd from_wrapper, os::Fd to_wrapper, const Warn& warn)
      : has_own_group_(has_own_group),
        from_wrapper_(std::move(from_wrapper)),
        to_wrapper_(std::move(to_wrapper)),
        warn_(warn) {}

  /// It exits rather than returns, since a pump may be stuck in a write.
  [[noreturn]] void run(const Order& order, const ShareOutput& share) {
    try {
      start(order, share);
      while (!status_ || has_pump(Pump::State::pumping) || job_->is_being_ended()) step();
      const bool has_leftovers = has_pump(Pump::State::lingering);
      settle_output();
      if (has_leftovers) {
        linger();
      } else {
        release_wrapper(Notice::Kind::ended, finish(""));
      }
    } catch (const CannotStart& error) {
      fail(error, error.status());
    } catch (const std::exception& error) {
      fail(error, job_ ? kStatusUnknown : 1);
    }
    std::_Exit(0);
  }

 private:
  void open_stream(const Order& order) {
    try {
      recorder_.emplace(order, std::nullopt);
    } catch (const NameInUse&) {
      throw;
    } catch (const Error& error) {
      // Logging never takes a job down.
      warn_(std::string(error.what()) + "; the job runs, and is not recorded");
      write_message(to_wrapper_, Notice{Notice::Kind::unrecorded});
      std::_Exit(0);
    }
  }

  void start(const Order& order, const ShareOutput& share) {
    const std::vector<os::Fd> closed_on_return = inherited_descriptors();
    open_stream(order);
    control_.emplace(recorder_->listener(), static_cast<Control::Handler&>(*this));
    write_message(to_wrapper_, Notice{Notice::Kind::ready});
    if (!read_message<int>(from_wrapper_)) die_with_wrapper();

    os::Pipe output = os::make_pipe();
    std::optional<os::Pipe> errors;
    if (!outputs_are_one_file()) errors = os::make_pipe();
    job_.emplace(os::Command{.arguments = order.command,
                             .input = if_open(STDIN_FILENO),
                             .output = output.writing.get(),
                             .errors = (errors ? *errors : output).writing.get(),
                             .has_own_group = has_own_group_,
                             .keeps_ignored_signals = true},
                 order.preload, *recorder_);
    write_message(to_wrapper_, Notice{Notice::Kind::started, job_->id()});
    dup2(nothing_.get(), STDIN_FILENO);
    const Pump::Record record = [this](std::string_view bytes) {
      const std::scoped_lock held(recording_);
      if (!has_finished_) recorder_->record(bytes);
    };
    const int standard_output = if_open(STDOUT_FILENO);
    if (order.preload) {
      shared_output_ = share(kernel_job(recorder_->name(), recorder_->key()), standard_output, pump_event_.get());
    }
    pumps_.emplace_back(std::move(output.reading), standard_output, record, pump_event_.get(), shared_output_.get());
    if (errors) pumps_.emplace_back(std::move(errors->reading), if_open(STDERR_FILENO), record, pump_event_.get());
  }

  bool has_pump(Pump::State state) const { return std::ranges::find(pumps_, state, &Pump::state) != pumps_.end(); }

  void step() {
    std::array<pollfd, 3> events{
        {{signals_.fd(), POLLIN, 0}, {pump_event_.get(), POLLIN, 0}, {from_wrapper_.get(), POLLIN, 0}}};
    if (job_->is_being_ended()) deadline_.reset();
    if (status_ && told_to_end_ && !deadline_ && !job_->is_being_ended())
      deadline_ = os::Clock::now() + kTimeForStalledReader;
    if (deadline_ && os::Clock::now() >= *deadline_) abandon_output();
    const os::Timeout timeout = deadline_ ? os::Timeout(*deadline_ - os::Clock::now()) : job_->timeout();
    control_->serve(events, owes_exit_ ? os::sooner(timeout, kTimeBetweenNotes) : timeout);
    os::clear_event(pump_event_.get());
    if (events[2].revents != 0) forward_signal();
    signals_.take();
    const std::optional<int> status = job_->poll();
    if (status_ || !status) return;
    status_ = status;
    std::ranges::for_each(pumps_, &Pump::job_has_exited);
  }

  void settle_output() {
    if (!shared_output_) return;
    shared_output_->settle();
    while (!shared_output_->is_settled()) step();
  }

  /// Lets the wrapper return, and serves the processes that the job has left behind until they close its pipes.
  void linger() {
    job_->linger();
    told_to_end_ = false;
    deadline_.reset();
    if (!is_stopped_) note_exit();
    release_wrapper(Notice::Kind::lingering, is_stopped_ ? finish(kCutShort) : flush());
    for (close_idle_outputs(); has_pump(Pump::State::lingering) || job_->is_being_ended(); close_idle_outputs()) {
      if (is_stopped_) finish(kCutShort);  // Their output is still passed on.
      if (owes_exit_) note_exit();
      step();
    }
    settle_output();
    finish("");
  }

  /// So that a reader sees its end just when it would without perdix.
  void close_idle_outputs() {
    if (shared_output_ && pumps_.front().state() == Pump::State::finished && !std::exchange(has_left_output_, true)) {
      settle_output();
    }
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
      const auto needs_it = [fd](const Pump& pump) {
        return pump.destination() == fd && pump.state() != Pump::State::finished;
      };
      if (fd == STDOUT_FILENO && shared_output_ && !has_left_output_) continue;
      if (std::ranges::none_of(pumps_, needs_it)) dup2(nothing_.get(), fd);
    }
  }

  /// A ring that is full may drop the note, so it is then made again.
  void note_exit() {
    const std::scoped_lock held(recording_);
    owes_exit_ = !has_finished_ && !recorder_->has_room();
    if (!has_finished_) recorder_->note_exit(*status_, job_->was_killed());
  }

  // These two return why something is missing from history, if it is.
  std::optional<std::string> flush() {
    const std::scoped_lock held(recording_);
    return recorder_->flush();
  }

  std::optional<std::string> finish(const std::string& reason) {
    const std::scoped_lock held(recording_);
    if (std::exchange(has_finished_, true)) return std::nullopt;
    return recorder_->finish({.reason = reason, .exit = status_, .killed = job_->was_killed()});
  }

  void release_wrapper(Notice::Kind kind, const std::optional<std::string>& loss) {
    int status = *status_;
    const auto report = [&](const std::string& failure) {
      if (failure.empty()) return;
      warn_(failure);
      if (status == 0) status = 1;
    };
    for (const Pump& pump : pumps_) {
      if (pump.state() == Pump::State::finished) report(pump.failure());
    }
    if (shared_output_) report(shared_output_->failure());
    if (loss) warn_("some output is missing from history: " + *loss);
    // Ctrl-C can end the job before the wrapper has told of it.
    if (!has_own_group_ && status == 128 + SIGINT && !was_interrupted_) was_interrupted_ = went_to_group(SIGINT);
    write_message(to_wrapper_, Notice{kind, status, was_interrupted_});
    to_wrapper_.reset();
    from_wrapper_.reset();
  }

  [[noreturn]] void abandon_output() {
    finish("its last output was never read, and is not recorded");
    write_message(to_wrapper_, Notice{Notice::Kind::ended, *status_});
    std::_Exit(0);
  }

  void fail(const std::exception& error, int status) {
    if (job_ && !status_) job_->signal_all(SIGKILL);
    warn_(error.what());
    write_message(to_wrapper_, Notice{Notice::Kind::ended, status});
  }

  [[noreturn]] void die_with_wrapper() const {
    if (job_) job_->signal_all(SIGKILL);
    std::_Exit(0);
  }

  void forward_signal() {
    const std::optional<int> signal = read_message<int>(from_wrapper_);
    if (!signal) die_with_wrapper();
    told_to_end_ |= asks_to_end(*signal) && !os::is_ignored(*signal);
    if (has_own_group_) {
      job_->signal_all(*signal);
    } else if (went_to_group(*signal)) {
      was_interrupted_ |= signal == SIGINT;
    } else if (!status_) {
      kill(job_->id(), *signal);
    }
  }

  void on_message(PeerId peer, const protocol::Message& message) override {
    if (const auto* signal = std::get_if<protocol::Signal>(&message)) {
      // Leftover processes may outlive any other signal, and their pipes would then stay open with good reason.
      told_to_end_ |= job_->lingers() ? signal->escalates || signal->number == SIGKILL : asks_to_end(signal->number);
      job_->signal_on_request(*signal);
      control_->answer(peer, protocol::Done{});
    } else if (std::holds_alternative<protocol::Stop>(message)) {
      is_stopped_ = true;
      job_->note_request(SIGHUP);
      if (!job_->lingers()) job_->signal_all(SIGHUP);
    } else {
      throw Error("the job has no terminal");
    }
  }

  bool has_own_group_;
  os::Fd from_wrapper_;
  os::Fd to_wrapper_;
  const Warn& warn_;
  os::Signals signals_{{SIGCHLD}};
  os::Fd nothing_ = os::open_file("/dev/null", O_RDWR);
  std::mutex recording_;
  std::optional<Recorder> recorder_;
  bool has_finished_ = false;  // Under `recording_`.
  std::optional<Control> control_;
  std::optional<Child> job_;
  std::optional<int> status_;
  bool told_to_end_ = false;
  bool is_stopped_ = false;
  bool owes_exit_ = false;
  bool was_interrupted_ = false;
  std::optional<os::Clock::time_point> deadline_;
  os::Fd pump_event_ = os::make_event();
  std::unique_ptr<SharedOutput> shared_output_;
  bool has_left_output_ = false;  // No process holds the pipe that leads to it any more.
  std::list<Pump> pumps_;         // The first is for standard output.
};

}  // namespace

void supervise(const Order& order, const ShareOutput& share, bool has_own_group, os::Fd from_wrapper, os::Fd to_wrapper,
               const Warn& warn) {
  prctl(PR_SET_NAME, "perdix-super");
  if (has_own_group) setpgid(0, 0);  // A KILL to the wrapper's group must leave it to kill the job's.
  try {
    Supervisor(has_own_group, std::move(from_wrapper), std::move(to_wrapper), warn).run(order, share);
  } catch (const std::exception& error) {
    warn(error.what());
  }
  std::_Exit(1);
}

}  // namespace perdix::job
