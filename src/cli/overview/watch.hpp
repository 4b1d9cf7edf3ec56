#pragma once

#include "cli/view/console.hpp"
#include "overview/overview.hpp"

namespace perdix::cli {

/// Shows the overview on the console until the user leaves it.
void watch(Console& console, const overview::Overview::Options& options, bool read_only);

}  // namespace perdix::cli
