#pragma once

#include "support/sandbox.hpp"

namespace perdix::test {

/// A Sandbox with a tmux server of its own, which starts with the first session and reads no user's configuration.
class TmuxSandbox : public Sandbox {
 protected:
  ~TmuxSandbox() override;

  /// Runs a tmux command, and returns what it printed.
  std::string tmux(std::vector<std::string> arguments) const;

  /// Starts a session of one pane of exactly this size, which runs `arguments` with no shell, and stays when they end.
  /// tmux can drop the last bytes before that, so a test that looks at those needs a shell that goes on.
  void start_pane(const std::string& session, int columns, int rows, const std::vector<std::string>& arguments) const;

  /// The session's screen now, as text.
  std::string screen(const std::string& session) const;
  /// The same once it shows `text`. Fails the test if it never does.
  std::string screen_with(const std::string& session, const std::string& text) const;
  /// A format, such as `#{alternate_on}`, for the session's pane.
  std::string pane_state(const std::string& session, const std::string& format) const;
};

}  // namespace perdix::test
