// What a watch keeps, and what it does with a tensor's tally, by the same code on the host and on a GPU.
#pragma once

#include <perdix/detail/writer_state.hpp>

#include <utility>

#include "format/finding.hpp"
#include "statistics/scan.hpp"

namespace perdix::statistics {

// NOLINTBEGIN(*-avoid-c-arrays): kernels cannot call std::array.

/// How large a tensor has been.
struct Trail {
  u64 tick;                                      // The last in which it was seen.
  double largest;                                // Of all calls in that one.
  double before[format::Finding::kStepsBefore];  // The same for the earlier ones, the latest last.
  u64 ticks_seen;

  PERDIX_INLINE Trail with(u64 now, double magnitude) const {
    if (tick == now) return {now, fmax(largest, magnitude), {before[0], before[1], before[2]}, ticks_seen};
    return {now, magnitude, {before[1], before[2], largest}, ticks_seen + 1};
  }
};

/// One tensor of a model, such as a module's output. It starts as zeros.
struct Site {
  Tally tally;  // Of the latest call.
  std::int64_t rows;
  Trail trail;
  format::Statistics latest;  // Only on request, since a division and a root would slow each probe.

  PERDIX_INLINE void sum_up() { latest = tally.statistics(static_cast<double>(rows)); }
};

/// A watch has one for each device.
struct Clock {
  static constexpr std::int64_t kNextStep = INT64_MIN;

  std::int64_t step;
  u64 tick = 2;      // Counts the steps, whatever their numbers. Neither it nor the one before is ever 0.
  u64 bad_tick = 0;  // The last that had a value which was not finite, and where it first had one.
  const Site* bad_site = nullptr;

  PERDIX_INLINE void advance(std::int64_t to) {
    step = to == kNextStep ? step + 1 : to;
    ++tick;
  }
};

/// A record of FrameKind::finding.
struct alignas(detail::kCellBytes) Report {
  static constexpr u32 kLabelBytes = 512;

  format::Finding finding;
  char label[kLabelBytes];
};

struct Probe {
  Clock* clock;
  Site* site;
  detail::WriterState writer;
  Scan input;  // Of the module, if the tensor is an output. It is read only for a report.
  u32 label_bytes;
  char label[Report::kLabelBytes];

  /// For the thread that has added a tally which is not finite to the site's trail. True if that is to be reported. It
  /// has then filled the finding in, but for the input's part.
  PERDIX_INLINE bool find(const Tally& tally, format::Finding& finding) const {
    constexpr u32 kKept = format::Finding::kStepsBefore;
    const Trail& trail = site->trail;
    const u64 tick = trail.tick;
#ifdef __CUDA_ARCH__
    // Another CUDA stream can be at another module.
    const u64 last_bad = atomicExch(reinterpret_cast<unsigned long long*>(&clock->bad_tick), tick);
#else
    const u64 last_bad = std::exchange(clock->bad_tick, tick);
#endif
    const bool follows = last_bad + 1 == tick;
    if (last_bad == tick || (follows && clock->bad_site == site)) return false;
    clock->bad_site = site;
    finding = {.step = clock->step,
               .nans = static_cast<u64>(tally.nans),
               .infinities = static_cast<u64>(tally.infinities),
               .largest = tally.largest(),
               .steps_before = static_cast<u32>(detail::smaller(trail.ticks_seen - 1, kKept)),
               .follows = follows ? 1U : 0U};
    for (u32 i = 0; i < finding.steps_before; ++i) finding.before[i] = trail.before[kKept - finding.steps_before + i];
    return true;
  }

  /// Returns the record's size.
  PERDIX_INLINE u32 complete(const Tally& of_input, Report& report) const {
    report.finding.input_nans = static_cast<u64>(of_input.nans);
    report.finding.input_infinities = static_cast<u64>(of_input.infinities);
    PERDIX_NO_UNROLL
    for (u32 i = 0; i < label_bytes; ++i) report.label[i] = label[i];
    return sizeof report.finding + label_bytes;
  }
};

// NOLINTEND(*-avoid-c-arrays)

}  // namespace perdix::statistics
