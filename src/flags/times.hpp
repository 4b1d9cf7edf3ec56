// Times as people type them: a duration before now ("1h30m"), a date with or without a time ("2027-01-02 14:30",
// "2027-01-02T14:30:05.123+01:00"), a clock time ("14:30:05") or Unix seconds ("1798900205.123"). One with no zone is
// local. Both functions return nanoseconds since 1970, and throw an Error for anything else.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace perdix::flags {

/// The start of a period. A clock time is the last that has been.
std::uint64_t parse_start(std::string_view text, std::uint64_t now);

/// The last instant of a period. A fraction of a second takes in every time that is printed with those digits. A clock
/// time is today's, or the first after the period's `start` if that was given by a date or a clock.
std::uint64_t parse_end(std::string_view text, std::uint64_t now, std::optional<std::string_view> start);

}  // namespace perdix::flags
