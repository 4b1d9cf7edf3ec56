#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "job/shared_output.hpp"
#include "os/fd.hpp"

namespace perdix::job {

/// Passes one of a wrapped job's outputs on, until it closes. It has a thread, so that a reader who stalls holds up
/// nothing else.
class Pump {
 public:
  using Record = std::function<void(std::string_view)>;

  enum class State {
    pumping,
    lingering,  // All that the job wrote has been passed on, but other processes still hold the pipe.
    finished,
  };

  /// `to` is -1 if it is closed. `changed_event` is raised at each new state. `shared` does the writing if given.
  Pump(os::Fd from, int to, Record record, int changed_event, SharedOutput* shared = nullptr);
  ~Pump() { thread_.join(); }

  void job_has_exited() const { os::raise_event(exited_.get()); }
  State state() const { return state_; }
  int destination() const { return to_; }
  /// Once it has finished: why it could not pass all on, if so.
  const std::string& failure() const { return failure_; }

 private:
  void run();
  /// False at the pipe's end.
  bool pass_jobs_output();
  /// Waits for output. Returns how much there was, which is 0 at the pipe's end.
  std::size_t pass_on();
  /// Throws as a write to a closed pipe would, if the shared output has failed. It reports the cause itself.
  void check_shared_output() const;
  void enter(State state);

  os::Fd from_;
  int to_;
  Record record_;
  int changed_event_;
  SharedOutput* shared_;
  os::Fd exited_ = os::make_event();
  std::string buffer_;
  std::atomic<State> state_ = State::pumping;
  std::string failure_;
  std::thread thread_;
};

}  // namespace perdix::job
