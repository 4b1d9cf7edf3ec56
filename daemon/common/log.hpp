// The daemon's own log. spdlog stays behind these calls, since it is slow to compile.
#pragma once

#include <optional>
#include <string>

#include "os/files.hpp"

namespace perdix::daemon::log {

/// To a file that rotates, or else to standard error. `level` is one of spdlog's names.
void start(const std::optional<os::Path>& file, const std::string& level);

void debug(const std::string& message);
void info(const std::string& message);
void warn(const std::string& message);
void error(const std::string& message);

}  // namespace perdix::daemon::log
