#pragma once

namespace perdix::job {

/// Removes the variables that describe the terminal which this process was started from. Users' settings for terminal
/// programs stay. Call it before any thread exists.
void forget_launchers_terminal();

}  // namespace perdix::job
