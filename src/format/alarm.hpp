#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace perdix::format {

/// What a record has to say if it holds a number that is not finite, where none should be.
struct Alarm {
  std::string text;  // One line, with no end.
  std::optional<std::int64_t> step;
};

}  // namespace perdix::format
