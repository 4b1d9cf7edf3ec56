#include "support/tmux.hpp"

namespace perdix::test {

TmuxSandbox::~TmuxSandbox() {
  try {
    tmux({"kill-server"});
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

std::string TmuxSandbox::tmux(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"tmux", "-u", "-f", "/dev/null", "-S", folder() / "tmux"});
  return Process(arguments, Process::Io::pipes, {"TMUX=", "LC_ALL=C.UTF-8"}).finish().out;
}

void TmuxSandbox::start_pane(const std::string& session, int columns, int rows,
                             const std::vector<std::string>& arguments) const {
  std::vector<std::string> all{"start-server",   ";",  "set", "-g", "status", "off", ";", "set", "-g",
                               "remain-on-exit", "on", ";"};
  // A command of one word would go through a shell.
  all.insert(all.end(),
             {"new-session", "-d", "-s", session, "-x", std::to_string(columns), "-y", std::to_string(rows), "env"});
  all.insert(all.end(), arguments.begin(), arguments.end());
  tmux(all);
}

std::string TmuxSandbox::screen(const std::string& session) const {
  return tmux({"capture-pane", "-p", "-t", "=" + session + ":"});
}

std::string TmuxSandbox::screen_with(const std::string& session, const std::string& text) const {
  std::string shown;
  const bool came = eventually([&] {
    shown = screen(session);
    return shown.find(text) != std::string::npos;
  });
  EXPECT_TRUE(came) << "the screen lacks '" << text << "':\n" << shown;
  return shown;
}

std::string TmuxSandbox::pane_state(const std::string& session, const std::string& format) const {
  const std::string state = tmux({"display-message", "-p", "-t", "=" + session + ":", format});
  return state.substr(0, state.find('\n'));
}

}  // namespace perdix::test
