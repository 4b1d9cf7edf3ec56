#pragma once

#include <vector>

#include "lines.hpp"

namespace demo {

/// Returns once a thread for each text has written it.
void write_from_threads(const std::vector<Text>& texts, double seconds);

}  // namespace demo
