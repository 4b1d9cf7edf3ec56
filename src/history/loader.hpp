// Reads a log's state from its folder. Both throw TooNew.
#pragma once

#include <functional>

#include "history/log.hpp"
#include "history/syncer.hpp"

namespace perdix::history {

/// Completes what a daemon that was killed left half done. If the producer is alive, a last batch that is not whole is
/// cut off, since its frames are still in the ring.
Log load_log(const os::Path& root, u64 producer, const std::function<bool(u64 producer)>& is_alive, Syncer& syncer);

/// Writes nothing, while a daemon elsewhere may be.
Log peek_at_log(const os::Path& root, u64 producer);

}  // namespace perdix::history
