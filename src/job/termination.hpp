#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "os/clock.hpp"
#include "os/process.hpp"

namespace perdix::job {

/// Ends a job's processes in stages, each of which begins when those of the one before have gone. It never waits.
class Termination {
 public:
  using Processes = std::vector<os::ProcessState>;

  /// Each is asked again for every stage, since processes come and go.
  struct Targets {
    std::function<Processes()> members;    // The job's own, with parents first.
    std::function<Processes()> outsiders;  // Those that have moved elsewhere, and still hold its output.
    std::optional<pid_t> foreground;       // The process group that goes first.
    bool has_terminal = false;             // This process's controlling one is the job's alone.
  };

  enum class Manner {
    term,      // TERM alone. It gives up on what outlasts that.
    escalate,  // TERM, HUP for shells, and KILL for what is left after kTimeToEnd.
    kill,
  };

  Termination(Targets targets, Manner manner);

  /// Call it every `kInterval`. False once nothing is left to do or to wait for.
  bool advance();
  static constexpr std::chrono::milliseconds kInterval{20};

  Manner manner() const { return manner_; }

 private:
  enum class Stage { foreground, background, shells, outsiders, stragglers, killing };

  void enter(Stage stage);
  void terminate(const Processes& processes);
  void hold_shells();
  void lend_terminal() const;
  Processes everyone() const;

  Targets targets_;
  Manner manner_;
  Stage stage_ = Stage::foreground;
  os::Clock::time_point began_ = os::Clock::now();
  Processes shells_;
  Processes awaited_;
};

}  // namespace perdix::job
