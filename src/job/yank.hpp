#pragma once

#include <string>
#include <string_view>

namespace perdix::job {

/// The escape that passes on an OSC, if that is a whole write to the clipboard, and else nothing. Terminals take `?` in
/// place of the data for a request to read it, so only base64 passes.
std::string yank_escape(std::string_view command);

}  // namespace perdix::job
