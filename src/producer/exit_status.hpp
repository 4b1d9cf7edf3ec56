// The status that the process is exiting with, for the streams that close meanwhile.
#pragma once

namespace perdix::producer {

/// From now on `exit_status` knows the status. If the main thread has called this, it knows before the first static
/// object is destroyed.
void watch_exit_status();

/// 0 until `exit` is called.
int exit_status();

/// As `on_exit`, which gives the status but, unlike `atexit`, does not notice that a library has been unloaded. So this
/// keeps the library loaded.
void at_exit(void (*handler)(int status, void*));

}  // namespace perdix::producer
