#pragma once

#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include "os/process.hpp"
#include "support/tmux.hpp"

namespace perdix::test {

/// `perdix attach` in a pane of real tmux.
class Watching : public TmuxSandbox {
 protected:
  /// A shell outlives the viewer, since tmux does not always read the last bytes of a pane whose process has ended.
  void attach(std::vector<std::string> arguments = {}, int columns = 80, int rows = 24) const {
    const std::string script = R"("$0" attach "$@"; echo "left with $?"; exec cat)";
    arguments.insert(arguments.begin(), {"sh", "-c", script, program("perdix")});
    start_pane("view", columns, rows, arguments);
  }

  pid_t viewer() const { return os::descendants_of(std::stoi(pane_state("view", "#{pane_pid}"))).at(0); }

  void press(std::vector<std::string> keys) const {
    keys.insert(keys.begin(), {"send-keys", "-t", "view"});
    tmux(keys);
  }

  /// The screen once it matches.
  std::string shows(const testing::Matcher<const std::string&>& matcher) const {
    std::string shown;
    eventually([&] { return matcher.Matches(shown = screen("view")); });
    EXPECT_THAT(shown, matcher);
    return shown;
  }
  std::string shows(const std::string& regex) const { return shows(testing::ContainsRegex(regex)); }
  std::string shows(const char* regex) const { return shows(std::string(regex)); }

  /// The row that has these words, with its colours.
  std::string styled_row(const std::string& words) const {
    const std::vector<std::string> rows = split_lines(screen("view"));
    const auto row = std::ranges::find_if(rows, [&](auto& text) { return text.find(words) != std::string::npos; });
    const std::string number = std::to_string(row - rows.begin());
    return tmux({"capture-pane", "-p", "-e", "-t", "view", "-S", number, "-E", number});
  }

  void expect_to_leave() const {
    shows("left with 0");
    EXPECT_EQ(pane_state("view", "#{alternate_on}"), "0");
  }

  static void start_job(const std::string& name, const std::string& script) {
    output_of({"run", "-d", "-n", name, "--", "bash", "-c", script});
  }
};

inline std::size_t count_of(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + part.size())) ++count;
  return count;
}

}  // namespace perdix::test
