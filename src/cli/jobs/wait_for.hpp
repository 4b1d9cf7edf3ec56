#pragma once

#include "cli/jobs/common.hpp"
#include "text/regex.hpp"

namespace perdix::cli {

/// What to wait for in one stream. The first that holds ends the wait.
struct Conditions {
  std::optional<text::Regex> match;
  std::optional<std::chrono::nanoseconds> idle;
  bool attention = false;
  bool after_send = false;
};

/// Prints the match if that is what ended the wait. False at the deadline. Throws if the stream ends first.
bool wait_for(const std::string& name, const Conditions& conditions, Deadline deadline);

}  // namespace perdix::cli
