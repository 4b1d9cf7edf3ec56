// How to go through an array of any strides in the order of its memory, on the host or on a GPU.
//
// The array is a set of equal *runs*, each along its smallest stride. A run is cut into *windows* of 16 bytes' worth of
// elements. In a dense run they lie on multiples of 16, so that all but its first and last take one load. A thread
// takes a *portion* at a time: four windows of one run, between which lie those of its neighbours.
#pragma once

#include <perdix/detail/frame_layout.hpp>

#include "format/coding.hpp"
#include "statistics/tally.hpp"

namespace perdix::statistics {

constexpr u32 kWindowBytes = detail::kCellBytes;
constexpr u32 kWindowsInPortion = 4;

/// Which code turns the bits into numbers. `general` takes any, one to a window.
enum class Reading : detail::u8 { general, float64, float32, bfloat16, float16, float8_e4m3, float8_e5m2 };

struct Divisor {
  u64 value;
  u64 reciprocal;

  static Divisor of(u64 value) { return {value, ~u64{0} / value}; }

  /// Leaves the quotient in `number`, and returns the remainder. A GPU has no instruction that divides.
  PERDIX_INLINE u64 divide(u64& number) const {
#ifdef __CUDA_ARCH__
    const u64 estimate = __umul64hi(number, reciprocal);
#else
    const auto estimate = static_cast<u64>(static_cast<unsigned __int128>(number) * reciprocal >> 64);
#endif
    const u64 rest = number - (estimate * value);
    number = estimate + (rest >= value ? 1 : 0);
    return rest >= value ? rest - value : rest;
  }
};

/// A *slot* is the place of an element. They are counted along the run, from the start of the portion's first window.
struct Portion {
  u64 start;  // The address of slot 0.
  u32 begin;  // The slots that have elements.
  u32 end;

  PERDIX_INLINE bool has(u32 slot) const { return slot >= begin && slot < end; }
};

/// Strides are in bytes, and a negative one wraps round.
struct Scan {
  static constexpr u32 kMaxAxes = 16;
  static constexpr u32 kInRun = kMaxAxes;  // As `rows_axis`.
  static constexpr u32 kNowhere = kMaxAxes + 1;

  struct Axis {
    Divisor extent;
    u64 stride;
  };

  const char* data;
  u64 portions;
  u64 run_length;
  u64 run_stride;
  Divisor portions_in_run;
  u32 neighbour_bits;  // 2 to this power threads take turns within a stretch of a run.
  format::Coding coding;
  Reading reading;
  bool is_dense;  // The elements of a run touch each other.
  u32 axis_count;

  // Only the first rows are read. Their number lies at `rows_at`, in `rows_bytes`, or else is `rows`, which is -1 for
  // all.
  const void* rows_at;
  u32 rows_bytes;
  u32 rows_axis;   // The one that counts the rows, if `rows_at` is not null.
  u64 row_length;  // Along that axis.
  std::int64_t rows;

  Axis axes[kMaxAxes];  // NOLINT(*-avoid-c-arrays): the innermost first.

  PERDIX_INLINE std::int64_t rows_to_read() const {
    if (rows_at == nullptr) return rows;
    const std::int64_t asked = rows_bytes == sizeof(std::int32_t) ? *static_cast<const volatile std::int32_t*>(rows_at)
                                                                  : *static_cast<const volatile std::int64_t*>(rows_at);
    return asked < 0 ? 0 : static_cast<std::int64_t>(detail::smaller(asked, rows));
  }

  /// `limit` is the rows to read times `row_length`. A window has `Width` slots.
  template <u32 Width>
  PERDIX_INLINE Portion locate(u64 portion, u64 limit) const {
    auto at = reinterpret_cast<u64>(data);
    u64 length = rows_axis == kInRun ? limit : run_length;
    if (axis_count != 0) {
      u64 run = portion;
      portion = portions_in_run.divide(run);
      PERDIX_NO_UNROLL
      for (u32 axis = 0; axis < axis_count; ++axis) {
        const u64 index = axis + 1 == axis_count ? run : axes[axis].extent.divide(run);
        if (axis == rows_axis && index >= limit) length = 0;
        at += index * axes[axis].stride;
      }
    }
    const u32 neighbour = static_cast<u32>(portion) & ((1U << neighbour_bits) - 1);
    const u64 first = (((portion - neighbour) * kWindowsInPortion) + neighbour) * Width;
    const u32 skew = is_dense ? static_cast<u32>(at) % kWindowBytes / (kWindowBytes / Width) : 0;
    const u64 slots = length + skew > first ? length + skew - first : 0;
    return {at + ((first - skew) * run_stride), first == 0 ? skew : 0, static_cast<u32>(detail::smaller(slots, ~0U))};
  }
};

}  // namespace perdix::statistics
