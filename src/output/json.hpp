#pragma once

#include <perdix/value.hpp>

#include <string>

#include "streams/json.hpp"

namespace perdix::output {

using Json = nlohmann::ordered_json;

/// Seconds since 1970, to the microsecond, which is about what a double holds.
inline double json_time(detail::u64 nanoseconds) {
  const detail::u64 microseconds = nanoseconds / 1000;
  return static_cast<double>(microseconds) / 1e6;
}

/// JSON has no numbers that are not finite, so those are the strings "NaN", "Infinity" and "-Infinity".
Json json_value(const Value& value);
Json json_gap(const streams::Gap& gap);

/// Controls that JSON allows in a string are escaped too, since the line may go to a terminal.
std::string json_line(const Json& object);

}  // namespace perdix::output
