// A user's tmux, with a client attached in a pane of the sandbox's tmux. That shows what the user would see.
#pragma once

#include <gmock/gmock.h>

#include "support/tmux.hpp"

namespace perdix::test {

class Plugin : public TmuxSandbox {
 protected:
  static constexpr const char* kPopUpCorner = "┌";

  /// Neither the checkout nor the instance is in the environment that the server starts with.
  Plugin() {
    std::filesystem::create_directories(checkout() / "build/bin");
    std::filesystem::copy(PERDIX_CHECKOUT "/perdix.tmux", checkout());
    std::filesystem::copy(program("perdix"), checkout() / "build/bin");
    set_variable("SHELL", "/bin/sh");
    inner({"new-session", "-d", "-s", "work", "-n", "shell", "-c", folder(), "PS1='prompt> ' exec sh"});
    inner({"set-environment", "-g", "PERDIX_DIR", instance_folder().parent_path()});
    inner({"set", "-g", "status-right", "clock"});
    // Or tmux takes keys that come within a millisecond for pasted text, and passes over their bindings.
    inner({"set", "-g", "assume-paste-time", "0"});
  }

  ~Plugin() override {
    EXPECT_EQ(inner({"kill-server"}).status, 0);
    EXPECT_FALSE(std::filesystem::exists(folder() / "x"));
  }

  os::Path checkout() const { return folder() / "it's a (check=out) #1 50%d"; }

  Outcome inner(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {"env", "-C", folder(), "tmux", "-u", "-f", "/dev/null", "-S", folder() / "inner"});
    return Process(arguments, Process::Io::pipes,
                   {"TMUX=", "LC_ALL=C.UTF-8", "PERDIX_DIR=" + (folder() / "wrong").native()})
        .finish();
  }

  Outcome load() const {
    inner({"set", "-g", "@plugin", checkout() / "perdix.tmux"});
    return inner({"run-shell", "\"#{@plugin}\""});
  }

  void attach() const {
    EXPECT_EQ(load().status, 0);
    start_pane("user", 120, 30, {"TMUX=", "tmux", "-u", "-S", folder() / "inner", "attach"});
    screen_with("user", "prompt>");
  }

  void press(std::vector<std::string> keys) const {
    keys.insert(keys.begin(), {"send-keys", "-t", "user", "--"});
    tmux(keys);
  }

  void open_picker() const {
    press({"C-b", "A"});
    screen_with("user", "Esc close");
    screen_with("user", kPopUpCorner);
  }

  /// The pop-up takes keys for a moment after the picker has left it, and after the chosen stream shows beside it.
  void leave_picker(std::vector<std::string> keys) const {
    press(std::move(keys));
    EXPECT_TRUE(eventually([&] { return screen("user").find(kPopUpCorner) == std::string::npos; })) << screen("user");
  }

  void expect_status_line(const testing::Matcher<std::string>& matcher) const {
    std::string line;
    EXPECT_TRUE(eventually([&] { return matcher.Matches(line = split_lines(screen("user")).back()); })) << line;
  }

  static void start_job(const std::string& name, const std::string& output) {
    output_of({"run", "-d", "-n", name, "--", "sh", "-c", R"(printf "$0"; exec cat)", output});
  }
};

}  // namespace perdix::test
