#pragma once

#include "overview/overview.hpp"
#include "views/console.hpp"

namespace perdix::views {

/// Shows the overview on the console until the user leaves it.
void view_overview(Console& console, const overview::Overview::Options& options, bool read_only);

}  // namespace perdix::views
