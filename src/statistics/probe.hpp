// What a watch keeps, and what it does with a tensor's tally, by the same code on the host and on a GPU.
#pragma once

#include <perdix/detail/writer_state.hpp>

#include <algorithm>
#include <utility>

#include "format/finding.hpp"
#include "statistics/scan.hpp"

namespace perdix::statistics {

// NOLINTBEGIN(*-avoid-c-arrays): kernels cannot call std::array.

/// One tensor of a model, such as a module's output. It starts as zeros. A probe that finds nothing only writes to it,
/// since a graph of small kernels would feel the wait for a load.
struct Site {
  static constexpr u32 kKept = format::Finding::kStepsBefore;
  static constexpr u64 kUnseen = 0;
  static constexpr u64 kNothingFinite = 1;

  Tally tally;  // Of the latest call.
  std::int64_t rows;
  u64 largest;  // Of this step's calls: one of the above, or a magnitude's bits and 2, which sort as the magnitudes do.
  double before[kKept];  // Those of the last steps in which it was seen, the latest last.
  u64 steps_seen;
  format::Statistics latest;  // Only on request.

  PERDIX_INLINE void take(const Tally& seen, std::int64_t seen_rows) {
    tally = seen;
    rows = seen_rows;
    const u64 size = seen.count == 0 ? kNothingFinite : format::Coding::as<u64>(seen.largest()) + 2;
#ifdef __CUDA_ARCH__
    atomicMax(reinterpret_cast<unsigned long long*>(&largest), size);
#else
    largest = std::max(largest, size);
#endif
  }

  PERDIX_INLINE void end_step() {
    const u64 size = largest;
    const u64 steps = steps_seen;
    const double kept[kKept]{before[1], before[2], size == kNothingFinite ? NAN : format::Coding::as<double>(size - 2)};
    if (size == kUnseen) return;
    for (u32 i = 0; i < kKept; ++i) before[i] = kept[i];
    largest = kUnseen;
    steps_seen = steps + 1;
  }

  PERDIX_INLINE void sum_up() { latest = tally.statistics(static_cast<double>(rows)); }
};

/// A watch has one for each device.
struct Clock {
  static constexpr std::int64_t kNextStep = INT64_MIN;

  std::int64_t step;
  u64 tick = 2;      // Counts the steps, whatever their numbers. Neither it nor the one before is ever 0.
  u64 bad_tick = 0;  // The last that had a value which was not finite, and where it first had one.
  const Site* bad_site = nullptr;
  u32 excused = 0;  // How many steps in a row up to that one were.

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
  /// A loss scaler halves its scale in each step that overflows, so by then the scale is not the cause.
  static constexpr u32 kMaxExcused = 32;

  Clock* clock;
  Site* site;
  detail::WriterState writer;
  Scan input;      // Of the module, if the tensor is an output. It is read only for a report.
  bool is_scaled;  // It is a gradient of a model that computes in float16.
  u32 label_bytes;
  char label[Report::kLabelBytes];

  /// For one thread, with a tally that is not finite. True if that is to be reported. It has then filled the finding
  /// in, but for the input's part.
  PERDIX_INLINE bool find(const Tally& tally, format::Finding& finding) const {
    const u64 tick = clock->tick;
#ifdef __CUDA_ARCH__
    // Another CUDA stream can be at another module.
    const u64 last_bad = atomicExch(reinterpret_cast<unsigned long long*>(&clock->bad_tick), tick);
#else
    const u64 last_bad = std::exchange(clock->bad_tick, tick);
#endif
    if (last_bad == tick && (is_scaled || clock->excused == 0)) return false;
    const bool follows = last_bad + 1 >= tick;
    const u32 excused = follows ? clock->excused : 0;
    using Turn = format::Finding::Turn;
    Turn turn = follows && excused == 0 ? Turn::later : Turn::first;
    if (turn == Turn::first && is_scaled && excused < kMaxExcused) turn = Turn::excused;
    const bool is_known = turn == Turn::later ? clock->bad_site == site : turn == Turn::excused && excused != 0;
    clock->excused = turn == Turn::excused ? excused + 1 : 0;
    clock->bad_site = site;
    if (is_known) return false;
    finding = {.step = clock->step,
               .nans = static_cast<u64>(tally.nans),
               .infinities = static_cast<u64>(tally.infinities),
               .largest = tally.largest(),
               .steps_before = static_cast<u32>(detail::smaller(site->steps_seen, Site::kKept)),
               .turn = turn};
    for (u32 i = 0; i < finding.steps_before; ++i)
      finding.before[i] = site->before[Site::kKept - finding.steps_before + i];
    return true;
  }

  PERDIX_INLINE detail::FrameTraits traits_of(const Report& report) const {
    detail::WriterState tagged = writer;
    tagged.level = report.finding.turn == format::Finding::Turn::excused ? Level::warning : Level::error;
    return tagged.traits(detail::FrameKind::finding);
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
