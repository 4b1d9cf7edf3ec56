#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "os/fd.hpp"

namespace perdix::os {

/// Takes signals as events on a descriptor for as long as it lives. One that is ignored, as under nohup, stays so.
class Signals {
 public:
  struct Received {
    int number;
    bool from_terminal;  // Which sends it to a whole process group.
  };

  explicit Signals(const std::vector<int>& numbers);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  int fd() const { return fd_.get(); }
  std::optional<Received> take();

 private:
  sigset_t blocked_before_{};
  Fd fd_;
};

}  // namespace perdix::os
