#include "job/yank.hpp"

#include <algorithm>

#include "text/escape_parser.hpp"

namespace perdix::job {

std::string yank_escape(std::string_view command) {
  if (!command.starts_with(text::kYankCommand) || command.size() >= text::kMaxYankBytes) return {};
  const std::size_t end_of_targets = command.find_first_not_of("cpqs01234567", text::kYankCommand.size());
  if (end_of_targets == std::string_view::npos || command[end_of_targets] != ';') return {};
  if (!std::ranges::all_of(command.substr(end_of_targets + 1), text::is_base64)) return {};
  return std::string("\x1b]").append(command).append("\a");
}

}  // namespace perdix::job
