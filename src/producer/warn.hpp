#pragma once

#include <cstdio>
#include <string>

#include "streams/name.hpp"

namespace perdix::producer {

/// The library's one way to speak to the user: a line on standard error.
inline void warn(const std::string& message) {
  std::fprintf(stderr, "perdix: %s\n", streams::escaped(message).c_str());
}

}  // namespace perdix::producer
