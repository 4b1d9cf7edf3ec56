#pragma once

#include <cstddef>
#include <string_view>

namespace perdix::text {

/// How many bytes at the start are lines of plain ASCII that more than `lines` such lines follow. With enough of
/// those, they make no difference to a screen that has no margins. `bytes` starts outside any escape or character.
std::size_t scrolled_away(std::string_view bytes, int lines);

}  // namespace perdix::text
