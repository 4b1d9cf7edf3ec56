// spdlog stays behind this call, since it is slow to compile.
#pragma once

#include <string>

namespace perdix::bench {

/// The values of a line that both loggers are given.
struct LoggedValues {
  explicit LoggedValues(unsigned line)
      : step(line), rank(static_cast<int>(line % 8)), loss(static_cast<float>(line % 4093) / 1024) {}

  unsigned step;
  int rank;
  float loss;
};

/// Logs "step %u rank %d loss %.4f" with an asynchronous logger that blocks when it is full. It has spdlog's default
/// queue and pattern. Returns the seconds until all lines have been flushed to the file.
double log_with_spdlog(const std::string& path, unsigned lines);

}  // namespace perdix::bench
