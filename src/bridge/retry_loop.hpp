// What push and pull have in common: they work until they are stopped, and outlast whatever passes.
#pragma once

#include <optional>
#include <random>
#include <set>
#include <string>

#include "bridge/pace.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"

namespace perdix::bridge {

/// Something that may pass, such as a server that is down. Any other Error ends the program.
class TransientError : public Error {
 public:
  using Error::Error;
};

/// The connection has closed. That is worth a word only if the next one gets nowhere either.
class Disconnect : public TransientError {
 public:
  using TransientError::TransientError;
};

/// The server is there, but does not do what it is asked. A cluster that is starting looks like one that is set up
/// wrongly, so this becomes an Error if it lasts and the bridge has never worked.
class Refusal : public TransientError {
 public:
  using TransientError::TransientError;
};

struct Stopped {
  int signal;
};

/// One line on standard error.
void say(std::string_view message);

/// The time from the program's start to its signal. Make it before any thread starts.
class RetryLoop {
 public:
  /// With `gives_up`, failure is an Error if it comes first, or lasts.
  explicit RetryLoop(bool gives_up) : gives_up_(gives_up) {}

  /// These throw Stopped once a signal has come.
  void check();
  void wait(int fd, os::Timeout timeout);

  /// Says what is wrong, unless it has since the last progress, and pauses for longer each time.
  void back_off(const TransientError& failure);
  /// The server has answered.
  void note_contact() { has_had_contact_ = true; }
  bool has_had_contact() const { return has_had_contact_; }
  /// Any failure is over.
  void note_progress();
  /// The cursor shows that an earlier run has carried something.
  void note_earlier_success() { has_worked_ = true; }

  SilenceLimit& silence_limit() { return silence_limit_; }

 private:
  bool gives_up_;
  os::Signals signals_{{SIGINT, SIGTERM, SIGHUP}};
  bool has_had_contact_ = false;
  bool has_worked_ = false;
  std::set<std::string> said_;
  std::optional<os::Clock::time_point> failing_since_;
  std::optional<os::Clock::time_point> refused_since_;
  SilenceLimit silence_limit_;
  std::chrono::milliseconds pause_{};
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace perdix::bridge
