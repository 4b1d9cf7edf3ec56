// CMake's perdix::perdix tells a program where perdixd was when it was built. The libraries hold no such path, so that
// they can be installed anywhere.
#pragma once

namespace perdix::detail {

/// The last place to look for perdixd, or null.
inline const char* daemon_path = nullptr;

#ifdef PERDIX_DAEMON_PATH
inline const char* const kNotedDaemonPath = daemon_path = PERDIX_DAEMON_PATH;
#endif

}  // namespace perdix::detail
