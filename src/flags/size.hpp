#pragma once

#include <cstdint>
#include <string_view>

namespace perdix::flags {

/// Bytes, from a size as people type it: 4g, 4GB, 4 GiB, 1.5G, 512m or 1048576. Each unit is 1024 of the last, however
/// it is spelt. Throws an Error for anything else.
std::uint64_t parse_size(std::string_view text);

}  // namespace perdix::flags
