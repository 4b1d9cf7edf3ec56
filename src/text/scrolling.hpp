#pragma once

#include <cstddef>
#include <string_view>

namespace perdix::text {

/// How many bytes at the start are lines of plain ASCII that more than two screens of such lines follow. They make no
/// difference to a terminal's modes or cursor, nor, unless it has margins, to its cells. `bytes` starts outside any
/// escape or character.
std::size_t scrolled_away(std::string_view bytes, int rows);

}  // namespace perdix::text
