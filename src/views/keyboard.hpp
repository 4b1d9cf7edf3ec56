#pragma once

#include "os/clock.hpp"
#include "output/tty.hpp"
#include "protocol/job_connection.hpp"
#include "terminal/keys.hpp"

namespace perdix::views {

/// A viewer's way to a job on a terminal. It passes on keys and the terminal's size, unless it is read-only, and spots
/// the detach key. In the viewer's loop:
///
///     if (!keyboard.take(tty.wait({mine, keyboard.waiting()}, os::sooner(timeout, keyboard.timeout())))) leave();
class JobKeyboard {
 public:
  /// Gives the job the terminal's size. With no job to type into, because it has ended or for `read_only`, `q` and
  /// Ctrl-C leave too.
  JobKeyboard(const streams::Info& job, bool read_only);

  /// Call it after every wait. False once the user has pressed the detach key; what came before it has been sent.
  bool take(const output::Tty::Input& input);

  pollfd waiting() const { return {remote_ ? remote_->waiting_fd() : -1, POLLOUT, 0}; }
  os::Timeout timeout() const;

  void ask_for_repaint();
  /// The job has ended.
  void disconnect() { remote_.reset(); }

 private:
  void send_size();

  terminal::Key detach_key_ = output::detach_key();
  std::optional<protocol::JobConnection> remote_;
  terminal::KeyReader reader_;
  os::Clock::time_point typed_at_;
};

}  // namespace perdix::views
