#pragma once

#include "bridge/cursor_saver.hpp"
#include "bridge/options.hpp"
#include "bridge/retry_loop.hpp"

namespace perdix::bridge {

/// These return only with --once. Whenever they throw, the cursor's state is fit to be saved.
void push(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor);
void pull(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor);

}  // namespace perdix::bridge
