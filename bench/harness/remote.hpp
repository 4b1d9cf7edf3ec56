#pragma once

#include <nlohmann/json_fwd.hpp>

#include "bench/harness/child.hpp"
#include "bench/harness/run.hpp"
#include "bench/harness/waiting.hpp"

namespace perdix::bench {

enum class JobMode {
  plain,
  wrapped,   // Under `perdix run --kernels`.
  detached,  // The same with -d.
};

/// A program that works on request, so that a plain copy and a captured one can take turns. Its first argument is a
/// socket. It sends a line of JSON there once it is ready, answers each line that holds a number with another line of
/// JSON, and exits when the socket closes. Times in its answers are seconds of CLOCK_MONOTONIC.
class Remote {
 public:
  /// Starts `program`, followed by the socket and `arguments`, as the job `name`.
  Remote(const Run& run, std::string name, JobMode mode, const std::vector<std::string>& program,
         const std::vector<std::string>& arguments = {});

  const std::string& name() const { return name_; }
  /// The file that its standard output goes to, unless it is detached.
  os::Path output() const { return run_.folder / (name_ + ".output"); }
  /// When it was started, on the clock of its answers.
  Seconds started() const { return started_; }

  /// Its first line. Call it once, before any `ask`.
  nlohmann::json await_ready();
  nlohmann::json ask(u32 number);
  /// Has it exit, and throws unless it succeeds.
  void finish();

  /// Throws, and adds the start of its output.
  [[noreturn]] void fail(const std::string& what) const;

 private:
  nlohmann::json receive(std::chrono::seconds timeout);

  const Run& run_;
  std::string name_;
  JobMode mode_;
  os::Fd listener_;
  os::Fd socket_;
  Seconds started_{};
  std::optional<Child> child_;
};

}  // namespace perdix::bench
