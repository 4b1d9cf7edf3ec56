#pragma once

#include "bridge/bookkeeper.hpp"
#include "bridge/options.hpp"
#include "bridge/shift.hpp"

namespace perdix::bridge {

/// These return only with --once. Whenever they throw, the cursor's state is fit to be saved.
void push(const Options& options, Shift& shift, Bookkeeper& cursor);
void pull(const Options& options, Shift& shift, Bookkeeper& cursor);

}  // namespace perdix::bridge
