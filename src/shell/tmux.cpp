#include "shell/tmux.hpp"

#include <algorithm>
#include <array>

#include "os/process.hpp"

namespace perdix::shell {

std::string tmux(const std::vector<std::string>& arguments, int input) {
  os::Pipe pipe = os::make_pipe();
  os::Command command{.arguments = {"/usr/bin/env", "tmux", "-u"},
                      .input = input,
                      .output = pipe.writing.get(),
                      .errors = pipe.writing.get()};
  for (std::string argument : arguments) {
    if (argument.ends_with(';')) argument.insert(argument.size() - 1, "\\");  // Or it would end the command.
    command.arguments.push_back(std::move(argument));
  }
  const pid_t client = os::spawn(command);
  pipe.writing.reset();
  std::string said;
  std::array<char, 4096> buffer{};
  for (std::string_view piece; !(piece = os::read_some(pipe.reading.get(), buffer, "tmux")).empty();) said += piece;
  said.erase(std::min(said.find('\n'), said.size()));
  if (os::wait_for_exit(client) != 0) throw Error("tmux " + arguments.front() + " failed: " + said);
  return said;
}

std::string drawn_as_is(std::string_view text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // Expanding halves a run of #, unless a [ follows it, and drawing halves it again.
    const std::size_t after = text.find_first_not_of('#', at);
    const bool before_bracket = after != std::string_view::npos && text[after] == '[';
    escaped.append(text[at] != '#' ? 1 : (before_bracket ? 2 : 4), text[at]);
  }
  return escaped;
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
}

}  // namespace perdix::shell
