#pragma once

#include <chrono>

#include "streams/stream.hpp"

namespace perdix::history {

/// How history fares. Totals count from the store's opening.
struct Counters {
  detail::u64 disk_bytes = 0;  // What counts towards the cap.
  detail::u64 cap = 0;
  detail::Count stored{};
  detail::Count dropped{};     // By full rings.
  detail::Count expired{};     // Taken by retention.
  detail::Count discarded{};   // Refused by the disk. These are among their streams' drops too.
  detail::u64 syncs = 0;       // One for each file or folder.
  detail::u64 slow_syncs = 0;  // Those that took a second or more.
  detail::u64 failed_syncs = 0;
  std::chrono::nanoseconds unsynced_for{};  // The age of the oldest byte that waits for a sync.
  detail::u64 lost_streams = 0;
  detail::u64 damage_met = 0;  // Each time that a reader or the start-up came upon damage.
};

}  // namespace perdix::history
