#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace perdix::text {

/// The final state of the last line that is not blank, with no escapes, controls or trailing spaces, cut to `columns`
/// with an ellipsis. `bytes` is the tail of a stream: a character cut at either end of it is left out.
std::string last_line(std::string_view bytes, std::size_t columns, bool has_ended = false);

}  // namespace perdix::text
