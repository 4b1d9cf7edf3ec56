// What several commands say on standard error.
#pragma once

#include "client/location.hpp"

namespace perdix::output {

/// How many matching streams retention has forgotten, if any.
void note_forgotten_streams(const streams::Patterns& patterns, const client::Location& location);

/// That a job has exited, and that more output may come.
void note_leftovers(const std::string& title);

}  // namespace perdix::output
