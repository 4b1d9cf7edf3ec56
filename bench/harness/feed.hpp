// The two ways in which frames reach the peer.
#pragma once

#include <memory>

#include "bench/harness/checker.hpp"
#include "os/fd.hpp"

namespace perdix::bench {

class Feed {
 public:
  virtual ~Feed() = default;

  /// Waits for one or more frames and has them checked. False if no more will come.
  virtual bool next(Checker& checker) = 0;
};

/// Is the ring's reader, until it is dry and `ended` is not zero. Having run dry, it looks away for `rest`.
std::unique_ptr<Feed> read_ring(const os::Fd& file, const u64& ended, std::chrono::nanoseconds rest);

/// Is a client of the running perdixd, until the stream ends, and those below it.
std::unique_ptr<Feed> follow_stream(const std::string& name);

}  // namespace perdix::bench
