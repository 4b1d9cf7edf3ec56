#pragma once

#include <string>
#include <vector>

#include "client/location.hpp"

namespace perdix::views {

/// What the overview's list would show as each stream's last line, as plain text.
std::vector<std::string> read_last_lines(const std::vector<streams::Info>& streams,
                                         const client::Location& location = {});

}  // namespace perdix::views
