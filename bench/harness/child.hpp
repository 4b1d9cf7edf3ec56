#pragma once

#include <optional>
#include <string>

#include "os/process.hpp"

namespace perdix::bench {

/// A program that this one started. It is killed if it is still running when this is destroyed.
class Child {
 public:
  explicit Child(const os::Command& command) : name_(command.arguments.at(0)), process_(os::spawn(command)) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t id() const { return process_; }
  bool has_ended();
  /// Waits for its end, and throws unless that was a success.
  void await_success();

 private:
  std::string name_;
  pid_t process_;
  std::optional<int> status_;  // As waitpid gives it.
};

/// Kills and reaps all that this process has started, which must be a subreaper. No Child may be left.
void end_descendants();

}  // namespace perdix::bench
