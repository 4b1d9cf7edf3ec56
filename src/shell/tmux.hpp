// Talking to the tmux server that started this process, so that users' text stays text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perdix::shell {

/// Runs one tmux command, and returns the first line that it prints. Throws if it fails.
std::string tmux(const std::vector<std::string>& arguments, int input = -1);

/// `text` as tmux must be given it where it expands a format and then draws styles: in the status line.
std::string drawn_as_is(std::string_view text);

/// One word for /bin/sh.
std::string shell_word(std::string_view text);

}  // namespace perdix::shell
