// Reads a log's state from its folder. Both throw TooNew.
#pragma once

#include <functional>

#include "history/arrival.hpp"
#include "history/log.hpp"
#include "history/syncer.hpp"

namespace perdix::history {

/// Completes what a daemon that was killed left half done. If the producer is alive, a last batch that is not whole is
/// cut off, since its frames are still in the ring.
Log load_log(const os::Path& root, u64 producer, const std::function<bool(u64 producer)>& is_alive, Syncer& syncer);

struct Peek {
  Log log;
  Spot reached;  // Where a follower goes on.
};

/// Writes nothing, while a daemon elsewhere may be. It leaves out what has not wholly arrived.
Peek peek_at_log(const os::Path& root, u64 producer, const Outlook& outlook);

}  // namespace perdix::history
