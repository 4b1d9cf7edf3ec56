#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "os/fd.hpp"

namespace perdix::os {

/// Takes signals as events on a descriptor for as long as it lives. One that is ignored, as under nohup, stays so.
class Signals {
 public:
  explicit Signals(const std::vector<int>& numbers);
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
