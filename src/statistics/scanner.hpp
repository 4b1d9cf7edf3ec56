// One thread's share of a Scan, by the same code on the host and on a GPU.
#pragma once

#include "statistics/scan.hpp"

namespace perdix::statistics {

// NOLINTBEGIN(*-avoid-c-arrays): kernels cannot call std::array.

struct alignas(kWindowBytes) Words {
  u32 at[kWindowBytes / sizeof(u32)];
};

/// The least and the greatest of the numbers that it has been given.
template <class Real>
struct PlainRange {
  Real least = HUGE_VALF;
  Real greatest = -HUGE_VALF;

  PERDIX_INLINE void add(Real value) {
    least = lower(least, value);
    greatest = higher(greatest, value);
  }
  PERDIX_INLINE Real lowest() const { return least; }
  PERDIX_INLINE Real highest() const { return greatest; }
};

// A type of element has the Bits that one is loaded as, the Real that holds it exactly, and `unpack`, which gives a
// window's values and adds them to a Range.

template <class Number, class Integer>
struct PlainFloat {
  using Bits = Integer;
  using Real = Number;
  using Range = PlainRange<Real>;

  PERDIX_INLINE static void unpack(const Words& words, Real* values, Range& range) {
    detail::copy_bytes(values, &words, sizeof words);
    PERDIX_UNROLL
    for (u32 i = 0; i < sizeof words / sizeof(Real); ++i) range.add(values[i]);
  }
};
using Float64 = PlainFloat<double, u64>;
using Float32 = PlainFloat<float, u32>;

/// A thread takes the portions from `first` on, this far apart.
struct Share {
  u64 first;
  u32 apart;
};

/// For `Reading::general`. Byte by byte, since a view need not be aligned.
PERDIX_INLINE Tally tally_generally(const Scan& scan, u64 limit, Share share) {
  Tally tally = Tally::empty();
  PERDIX_NO_UNROLL
  for (u64 index = share.first; index < scan.portions; index += share.apart) {
    const Portion portion = scan.locate<1>(index, limit);
    PERDIX_NO_UNROLL
    for (u32 window = 0; window < kWindowsInPortion && portion.has(window << scan.neighbour_bits); ++window) {
      const u64 at = portion.start + ((window << scan.neighbour_bits) * scan.run_stride);
      u64 bits = 0;
      PERDIX_UNROLL
      for (u32 i = 0; i < sizeof bits; ++i) {
        if (i < scan.coding.bytes) bits |= u64{reinterpret_cast<const detail::u8*>(at)[i]} << 8 * i;
      }
      tally.add(scan.coding.value_of(bits));
    }
  }
  return tally;
}

/// For the other readings. It adds a portion up in its type's own precision, and only the result in a double's.
template <class Type>
class Scanner {
 public:
  PERDIX_INLINE explicit Scanner(const Scan& scan) : scan_(scan) {}

  /// It calls `await` before it reads the array.
  template <class Await>
  PERDIX_INLINE Tally run(u64 limit, Share share, Await await) {
    PERDIX_NO_UNROLL
    for (u64 index = share.first; index < scan_.portions; index += share.apart) {
      // From the end, which a cache still has if a kernel has just written the array.
      const Portion portion = scan_.locate<kWidth>(scan_.portions - 1 - index, limit);
      await();
      Words windows[kWindowsInPortion];
      const u32 count = load(portion, windows);
      if (count != 0 && __builtin_expect(!add_ordinary(windows, count), 0)) add_one_by_one(portion, windows);
    }
    return tally_;
  }

 private:
  using Bits = Type::Bits;
  using Real = Type::Real;
  static constexpr u32 kWidth = kWindowBytes / sizeof(Bits);

  PERDIX_INLINE u32 first_slot(u32 window) const { return window * kWidth << scan_.neighbour_bits; }

  PERDIX_INLINE Words load_whole(const Portion& portion, u32 window) const {
    const u64 at = portion.start + (first_slot(window) * sizeof(Bits));
#ifdef __CUDA_ARCH__
    // Streaming, so that it pushes out of the cache nothing that the next kernel needs.
    const uint4 loaded = __ldcs(reinterpret_cast<const uint4*>(at));
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
#else
    Words words{};
    detail::copy_bytes(&words, reinterpret_cast<const void*>(at), sizeof words);
    return words;
#endif
  }

  /// The portion's first element stands in for those that are missing, and so adds nothing to the sums or the range.
  PERDIX_INLINE Words gather(const Portion& portion, u32 window, u32& count) const {
    Words words{};
    PERDIX_UNROLL
    for (u32 i = 0; i < kWidth; ++i) {
      const u32 slot = first_slot(window) + i;
      count += portion.has(slot) ? 1 : 0;
      const u64 at = portion.start + ((portion.has(slot) ? slot : portion.begin) * scan_.run_stride);
      const u64 bits = *reinterpret_cast<const Bits*>(at);
      words.at[i * sizeof(Bits) / sizeof(u32)] |= static_cast<u32>(bits) << (i * sizeof(Bits) % sizeof(u32) * 8);
      if constexpr (sizeof(Bits) > sizeof(u32)) words.at[(2 * i) + 1] = static_cast<u32>(bits >> 32);
    }
    return words;
  }

  /// Returns how many elements it has.
  PERDIX_INLINE u32 load(const Portion& portion, Words* windows) const {
    if (portion.end <= portion.begin) return 0;
    u32 broken = 0;
    u32 count = 0;
    PERDIX_UNROLL
    for (u32 i = 0; i < kWindowsInPortion; ++i) {
      if (scan_.is_dense && (i != 0 || portion.begin == 0) && first_slot(i) + kWidth <= portion.end) {
        windows[i] = load_whole(portion, i);
        count += kWidth;
      } else {
        broken |= 1U << i;
      }
    }
    if (__builtin_expect(broken == 0, 1)) return count;
    // Only now, so that all of a thread's loads are under way at once.
    PERDIX_UNROLL
    for (u32 i = 0; i < kWindowsInPortion; ++i) {
      if ((broken >> i & 1) != 0) windows[i] = gather(portion, i, count);
    }
    return count;
  }

  /// Adds nothing, and returns false, if one is not finite or their squares leave the range of a float.
  PERDIX_INLINE bool add_ordinary(const Words* windows, u32 count) {
    typename Type::Range range;
    Real pivot = 0;
    Real sums[2]{};  // Two of each, so that no addition waits for the one before.
    Real squares[2]{};
    PERDIX_UNROLL
    for (u32 window = 0; window < kWindowsInPortion; ++window) {
      Real values[kWidth];
      Type::unpack(windows[window], values, range);
      if (window == 0) pivot = values[0];
      PERDIX_UNROLL
      for (u32 i = 0; i < kWidth; ++i) {
        const Real distance = values[i] - pivot;
        sums[i % 2] += distance;
        squares[i % 2] += distance * distance;
      }
    }
    const Real all_squares = squares[0] + squares[1];
    const Real lowest = range.lowest();
    const Real highest = range.highest();
    if (!(all_squares < Real{1e38F} && (all_squares > Real{1e-30F} || lowest == highest))) return false;
    tally_.add({static_cast<double>(count), pivot, sums[0] + sums[1], all_squares, lowest, highest, 0, 0});
    return true;
  }

  PERDIX_INLINE void add_one_by_one(const Portion& portion, Words* windows) {
    PERDIX_NO_UNROLL
    for (u32 window = 0; window < kWindowsInPortion; ++window) {
      typename Type::Range unused;
      Real values[kWidth];
      Type::unpack(windows[0], values, unused);
      PERDIX_UNROLL
      for (u32 i = 0; i < kWidth; ++i) {
        if (portion.has(first_slot(window) + i)) tally_.add(static_cast<double>(values[i]));
      }
      // An index that varies would take them out of the registers.
      PERDIX_UNROLL
      for (u32 i = 1; i < kWindowsInPortion; ++i) windows[i - 1] = windows[i];
    }
  }

  const Scan& scan_;
  Tally tally_ = Tally::empty();
};

// NOLINTEND(*-avoid-c-arrays)

}  // namespace perdix::statistics
