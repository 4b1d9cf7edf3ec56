#pragma once

#include <string>
#include <vector>

#include "bench/harness/daemon.hpp"
#include "bench/harness/run.hpp"

namespace perdix::bench {

/// What the processes of one program have used so far.
struct Usage {
  std::optional<double> wake_ups;  // Nothing where /proc does not say.
  std::optional<double> proportional_bytes;
};

/// A place to run jobs under perdix and its rivals. All that was started meanwhile ends with it.
class Stage {
 public:
  explicit Stage(const Run& run);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  /// Runs `job` in the background under one of `ways`, other than bare and run.
  void start(const std::string& way, const std::string& name, const std::vector<std::string>& job) const;
  /// The command that shows a job which was started so.
  std::vector<std::string> attach(const std::string& way, const std::string& name) const;
  /// The command that shows a new job in any of the ways.
  std::vector<std::string> show(const std::string& way, const std::vector<std::string>& job) const;

  /// Of all the processes that a way needs besides the jobs: for perdix, the daemon, holders and viewers.
  static double cpu_seconds(const std::string& way);
  static Usage usage(const std::string& way);

  /// Throws unless history holds exactly what a shown job wrote that flooded `bytes`.
  void check_history(u64 bytes) const;

 private:
  std::vector<std::string> tmux(const std::vector<std::string>& arguments) const;

  os::Path perdix_;
  os::Path folder_;
  std::optional<Daemon> daemon_;
};

/// Those of `wanted` that can be run here. The rest are noted as left out.
std::vector<std::string> available(Run& run, const std::vector<std::string>& wanted);

}  // namespace perdix::bench
