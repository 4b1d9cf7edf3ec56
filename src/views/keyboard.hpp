#pragma once

#include <functional>

#include "os/clock.hpp"
#include "output/tty.hpp"
#include "protocol/job_connection.hpp"
#include "terminal/keys.hpp"
#include "views/colour_query.hpp"

namespace perdix::views {

/// A viewer's way to a job on a terminal. Unless it is read-only, it passes on keys and the terminal's size, focus and
/// colours, and nothing else that the terminal says. It spots the detach key. In the viewer's loop:
///
///     if (!keyboard.take(tty.wait({mine, keyboard.waiting()}, os::sooner(timeout, keyboard.timeout())))) leave();
///     keyboard.receive(...);
class JobKeyboard {
 public:
  /// For what the holder sends. A viewer leaves out those that it has no use for.
  struct Sinks {
    std::function<void(std::string_view escapes)> query;  // To be written to the terminal at once.
    std::function<void(const protocol::Echo&)> echo;
    std::function<void(std::string_view escapes)> yank;
  };

  /// Gives the job the terminal's size. With no job to type into, because it has ended or for `read_only`, `q` and
  /// Ctrl-C leave too.
  JobKeyboard(const streams::Info& job, bool read_only);

  /// Call it after every wait. False once the user has pressed the detach key; what came before it has been sent.
  bool take(const output::Tty::Input& input);
  /// Whether the last `take` had anything from the user, and not only from the terminal.
  bool was_used() const { return was_used_; }
  /// Takes what one read of the socket brings. False if that was nothing.
  bool receive(const Sinks& sinks);

  pollfd waiting() const { return remote_ ? remote_->waiting() : pollfd{-1, 0, 0}; }
  os::Timeout timeout() const;

  /// Takes the job's present modes. `has_focus` is called only if the job wants to know.
  void follow(const text::Modes& modes, const std::function<bool()>& has_focus);

  void ask_for_repaint();
  /// The job has ended.
  void disconnect() { remote_.reset(); }

 private:
  void send_size();

  terminal::Key detach_key_ = output::detach_key();
  std::optional<protocol::JobConnection> remote_;
  terminal::KeyReader reader_;
  os::Clock::time_point typed_at_;
  bool was_used_ = false;
  std::optional<text::Modes> csi_u_modes_;  // While the job wants keys that way.
  bool reports_focus_ = false;
  std::optional<bool> told_focus_;
  ColourQuery colours_;
};

}  // namespace perdix::views
