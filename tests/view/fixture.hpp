#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "support/tmux.hpp"

namespace perdix::test {

class View : public TmuxSandbox {
 protected:
  View() {
    set_variable("LC_ALL", "C.UTF-8");
    set_variable("HOME", folder());
    for (const char* name : {"NO_COLOR", "PERDIX_DETACH_KEY", "LESS", "LESSOPEN"}) set_variable(name, std::nullopt);
  }

  /// Starts the job named "job", at 120 by 40, in the test's folder.
  void start_job(const std::string& script) const {
    output_of({"run", "-d", "-n", "job", "--", "sh", "-c", "cd \"$HOME\"; " + script});
  }

  /// A job that writes `setup`, says "ready", and keeps all that is typed in the file "typed".
  void start_recorder(const std::string& setup = {}) const {
    start_job("stty raw -echo; printf '" + setup + "ready'; exec cat >typed");
    await_output("ready");
  }

  /// Opens a pane that shows the job, and then "left with STATUS". tmux's own record of a status is sometimes empty.
  void attach(const std::string& session, int columns, int rows, bool read_only = false) const {
    const std::string script = R"("$0" attach $1 job; echo left with $?; exec cat)";
    start_pane(session, columns, rows, {"sh", "-c", script, program("perdix"), read_only ? "-r" : ""});
  }

  void press(const std::string& session, const std::string& key) const { tmux({"send-keys", "-t", session, key}); }

  static void await_output(const std::string& text) {
    ASSERT_TRUE(eventually([&] { return raw("job").find(text) != std::string::npos; })) << "no '" << text << "'";
  }

  std::string file(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder() / name).rdbuf()).str();
  }

  void create(const std::string& name, const std::string& text = {}) const { std::ofstream(folder() / name) << text; }

  /// Expects that `value` comes to return `expected`.
  static void expect_soon(const std::function<std::string()>& value, const std::string& expected) {
    std::string latest;
    eventually([&] { return (latest = value()) == expected; });
    EXPECT_EQ(latest, expected);
  }

  void expect_typed(const std::string& bytes) const {
    expect_soon([this] { return file("typed"); }, bytes);
  }

  void expect_state(const std::string& session, const std::string& format, const std::string& expected) const {
    expect_soon([&] { return pane_state(session, format); }, expected);
  }

  /// As tmux shows it, without the blank rows at its end.
  std::string trimmed_screen(const std::string& session) const {
    std::string text = screen(session);
    while (text.ends_with("\n\n")) text.pop_back();
    return text;
  }
};

}  // namespace perdix::test
