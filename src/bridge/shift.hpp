// What push and pull have in common: they work until they are stopped, and outlast whatever passes.
#pragma once

#include <random>
#include <string>

#include "os/clock.hpp"
#include "os/signals.hpp"

namespace perdix::bridge {

/// Something that may pass, such as a server that is down. Any other Error ends the program.
class Trouble : public Error {
 public:
  using Error::Error;
};

struct Stopped {
  int signal;
};

/// One line on standard error.
void say(std::string_view message);

/// The time from the program's start to its signal. Make it before any thread starts.
class Shift {
 public:
  /// With `gives_up`, trouble is an Error if it comes first, or lasts.
  explicit Shift(bool gives_up) : gives_up_(gives_up) {}

  /// These throw Stopped once a signal has come.
  void check();
  void wait(int fd, os::Timeout timeout);

  /// Says what is wrong, unless it just has, and pauses for longer each time.
  void endure(const Trouble& trouble);
  /// The server has answered.
  void note_contact() { has_had_contact_ = true; }
  bool has_had_contact() const { return has_had_contact_; }
  /// Any trouble is over.
  void note_progress();

 private:
  bool gives_up_;
  os::Signals signals_{{SIGINT, SIGTERM, SIGHUP}};
  bool has_had_contact_ = false;
  std::string said_;
  os::Clock::time_point troubled_since_;
  std::chrono::milliseconds pause_{};
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace perdix::bridge
