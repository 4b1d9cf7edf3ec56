#pragma once

#include <string>

#include "overview/pager.hpp"
#include "views/console.hpp"

namespace perdix::views {

/// Puts the lines on the terminal's clipboard, and inside tmux in a buffer too. Returns what to tell the user.
std::string copy_lines(Console& console, const overview::Pager::Excerpt& excerpt);

}  // namespace perdix::views
