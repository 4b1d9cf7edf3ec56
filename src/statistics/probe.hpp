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

/// A record of FrameKind::finding, and then its size.
struct alignas(detail::kCellBytes) Report {
  static constexpr u32 kLabelBytes = 512;

  format::Finding finding;
  char label[kLabelBytes];
  u32 bytes;
};

/// A watch has one for each device.
struct Clock {
  static constexpr std::int64_t kNextStep = INT64_MIN;

  std::int64_t step;
  u64 tick = 2;      // Counts the steps, whatever their numbers. Neither it nor the one before is ever 0.
  u64 bad_tick = 0;  // The last that had a value which was not finite, and where it first had one.
  const Site* bad_site = nullptr;
  u32 excused = 0;  // How many steps in a row up to that one were.
  Report excuse{};  // Of the first of those.

  PERDIX_INLINE void advance(std::int64_t to) {
    step = to == kNextStep ? step + 1 : to;
    ++tick;
  }
};

struct Probe {
  /// A loss scaler halves its scale in each step that overflows, so by then the scale is not the cause.
  static constexpr u32 kMaxExcused = 32;
  static constexpr u32 kMaxInputs = 3;

  Clock* clock;
  Site* site;
  detail::WriterState writer;
  Scan inputs[kMaxInputs];  // Of the module, if the tensor is an output. They are read only for a report.
  bool is_scaled;           // It is a gradient of a model that computes in float16.
  u32 label_bytes;
  char label[Report::kLabelBytes];

  /// For one thread, with a tally that is not finite. True if that is to be reported. It has then filled the finding
  /// in, but for the inputs' part.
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
    // No scaler has skipped the step that was excused, so that one was the origin after all.
    const bool has_spread = excused == 1 && !is_scaled && last_bad != tick;
    if (excused == 0) clock->excuse.bytes = 0;  // It is of an earlier time.
    Turn turn = has_spread || (follows && excused == 0) ? Turn::later : Turn::first;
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

  /// What counts of an input's tally. Only the first's infinities do, since the others can be masks.
  PERDIX_INLINE static void add_input(u32 index, const Tally& tally, format::Finding& finding) {
    finding.input_nans += static_cast<u64>(tally.nans);
    if (index == 0) finding.input_infinities = static_cast<u64>(tally.infinities);
  }

  /// For the same thread. It calls `write` with each record's traits, bytes and size.
  template <class Write>
  PERDIX_INLINE void publish(Report& report, const Write& write) const {
    using Turn = format::Finding::Turn;
    PERDIX_NO_UNROLL
    for (u32 i = 0; i < label_bytes; ++i) report.label[i] = label[i];
    report.bytes = sizeof report.finding + label_bytes;
    const Turn turn = report.finding.turn;
    detail::WriterState tagged = writer;
    tagged.level = turn == Turn::excused ? Level::warning : Level::error;
    Report& excuse = clock->excuse;
    excuse.finding.turn = Turn::first;
    PERDIX_NO_UNROLL
    for (const Report* next = turn == Turn::later && excuse.bytes != 0 ? &excuse : &report;; next = &report) {
      write(tagged.traits(detail::FrameKind::finding), reinterpret_cast<const char*>(next), next->bytes);
      if (next == &report) break;
    }
    excuse.bytes = 0;
    if (turn == Turn::excused) excuse = report;
  }
};

// NOLINTEND(*-avoid-c-arrays)

}  // namespace perdix::statistics
