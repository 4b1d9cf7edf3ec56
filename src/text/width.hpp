#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace perdix::text {

/// One column wide.
inline constexpr std::string_view kEllipsis = "…";

/// The columns that a terminal gives a character: 0 for controls and combining marks, 2 for wide ones.
std::size_t character_width(char32_t character);

/// The sum of the characters' widths. `utf8` holds no escapes.
std::size_t display_width(std::string_view utf8);

/// `utf8` if it fits in `columns`; otherwise as much of its start as fits, then an ellipsis.
std::string keep_start(std::string_view utf8, std::size_t columns);

/// `utf8` if it fits in `columns`; otherwise an ellipsis, then as much of its end as fits.
std::string keep_end(std::string_view utf8, std::size_t columns);

}  // namespace perdix::text
