#pragma once

#include <cstddef>
#include <string_view>

namespace perdix::text {

/// How many bytes at the start are printable ASCII, tabs and line ends.
std::size_t plain_prefix(std::string_view bytes);

/// How many bytes at the start of such text have more than `lines` lines after them. With enough of those, they make no
/// difference to a screen that has no margins.
std::size_t scrolled_away(std::string_view plain, int lines);

}  // namespace perdix::text
