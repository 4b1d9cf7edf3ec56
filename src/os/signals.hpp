#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "os/fd.hpp"

namespace perdix::os {

/// All but KILL, STOP and the C library's own.
std::vector<int> catchable_signals();
/// By a name such as `TERM`, in either case.
std::optional<int> signal_named(const char* name);
bool is_for_job_control(int signal);
bool is_ignored(int signal);

/// Takes signals as events on a descriptor for as long as it lives.
class Signals {
 public:
  /// What becomes of a signal that is ignored, as under nohup.
  enum class Ignored { left, taken };

  explicit Signals(const std::vector<int>& numbers, Ignored ignored = Ignored::left);
  ~Signals();

  int fd() const { return fd_.get(); }
  std::optional<int> take();

 private:
  sigset_t blocked_before_{};
  Fd fd_;
};

/// Blocks all signals for as long as it lives, and for good in a thread or process that starts meanwhile.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t before_{};
};

}  // namespace perdix::os
