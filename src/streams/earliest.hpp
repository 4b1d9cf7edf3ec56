// Which of several streams had something first, such as a NaN.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "streams/stream.hpp"

namespace perdix::streams {

struct Occurrence {
  std::string job;  // From `job_of`.
  std::optional<std::int64_t> step;
  u64 time = 0;
};

/// What the ranks of one job have in common: the title without its host and its rank's number. Empty if the stream is
/// no rank. `host_prefix` is what a reader of several hosts' folders has put before the name.
std::string job_of(const Info& info, std::string_view host_prefix = {});

/// Hosts' clocks differ, so among the ranks of one job the lowest step wins, and then the earliest time. Those winners,
/// and the occurrences with no job or no step, are compared by time. A tie goes to the first. `all` is not empty.
std::size_t find_earliest(std::span<const Occurrence> all);

}  // namespace perdix::streams
