#pragma once

#include <gmock/gmock.h>

#include "support/tmux.hpp"

namespace perdix::test {

using testing::HasSubstr;
using testing::Not;

class Jobs : public TmuxSandbox {
 protected:
  /// Runs a bash script as a detached job.
  static void start(const std::string& name, const std::string& script) {
    ASSERT_EQ(output_of({"run", "-d", "-n", name, "--", "bash", "-c", script}), name + "\n");
  }

  /// The match.
  static std::string await_text(const std::string& name, const std::string& regex) {
    return split_lines(output_of({"wait", name, "--for", regex, "--timeout", "30"})).at(0);
  }

  /// The number in the job's line `word N`.
  static pid_t number_after(const std::string& name, const std::string& word) {
    return std::stoi(await_text(name, word + R"( \d+\.)").substr(word.size()));
  }

  static int await_end(const std::string& name) { return perdix({"wait", name, "--timeout", "30"}).status; }
};

/// What `seq` prints.
inline std::string numbers(int last, const char* line_end) {
  std::string text;
  for (int number = 1; number <= last; ++number) text.append(std::to_string(number)).append(line_end);
  return text;
}

}  // namespace perdix::test
