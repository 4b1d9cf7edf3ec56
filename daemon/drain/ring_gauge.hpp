#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>

#include "ring/pages.hpp"

namespace perdix::daemon {

using detail::u64;

/// What rings of one kind hold now, and how often and for how long they have been too full to admit a record.
struct RingFigures {
  u64 waiting_bytes = 0;
  u64 full = 0;
  u64 stalls = 0;
  u64 stalled_nanoseconds = 0;
};

/// Measures rings from the reader's side, at no cost to their writers. It has mappings of its own, so any thread can
/// read it whatever the drain is doing. A peer that scribbles on its ring can only mislead it about that ring.
class RingGauges {
 public:
  class Gauge {
   public:
    /// Throws as Pages::adopt does.
    Gauge(RingGauges& all, const os::Fd& file);
    ~Gauge();

    detail::u32 index() const { return pages_.identity().index; }
    /// For the ring's reader: counts the stall that its release will end, if there is one.
    void before_release(bool of_terminal);

   private:
    friend class RingGauges;

    u64 tail() const;
    /// The end of the frame that is committed at `position`, or else `position`.
    u64 frame_end(u64 position) const;
    /// Where the committed frame begins that reaches past `mark`. The cost does not grow with the frames before it.
    std::optional<u64> frame_across(u64 start, u64 mark) const;
    void add_level(RingFigures& figures) const;

    RingGauges& all_;
    ring::Pages pages_;
    detail::RingView ring_;
    std::atomic<u64> max_bytes_;  // With more than this in it, the ring admits no record.
    u64 seen_ = 0;                // The end of the frame that last filled the ring.
    u64 looked_at_;
  };

  struct Reading {
    RingFigures host;
    RingFigures gpu;

    RingFigures& of(const Gauge& gauge) { return gauge.index() == ring::kHostRing ? host : gpu; }
  };
  Reading read() const;

 private:
  mutable std::mutex gauges_mutex_;
  std::set<const Gauge*> gauges_;
  mutable std::mutex stalls_mutex_;  // Apart, so that the drain does not wait while full rings are measured.
  Reading stalls_;
};

}  // namespace perdix::daemon
