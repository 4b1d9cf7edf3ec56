// One thread's share of a Scan, by the same code on the host and on a GPU.
#pragma once

#include <perdix/detail/lanes.hpp>

#include "statistics/scan.hpp"

namespace perdix::statistics {

// NOLINTBEGIN(*-avoid-c-arrays): kernels cannot call std::array.

struct alignas(kWindowBytes) Words {
  u32 at[kWindowBytes / sizeof(u32)];
};

// A type of element has the Bits that one is loaded as, the Real that holds it exactly, and `unpack` for a window.

struct Float64 {
  using Bits = u64;
  using Real = double;
  PERDIX_INLINE static void unpack(const Words& words, Real* values) {
    detail::copy_bytes(values, &words, sizeof words);
  }
};

struct Float32 {
  using Bits = u32;
  using Real = float;
  PERDIX_INLINE static void unpack(const Words& words, Real* values) {
    detail::copy_bytes(values, &words, sizeof words);
  }
};

struct Bfloat16 {
  using Bits = detail::u16;
  using Real = float;
  PERDIX_INLINE static void unpack(const Words& words, Real* values) {
    PERDIX_UNROLL
    for (const u32 word : words.at) {
      *values++ = format::Coding::as<float>(word << 16);
      *values++ = format::Coding::as<float>(word & 0xffff0000);
    }
  }
};

/// The threads of a block take neighbouring windows, and each has this many loads under way at once.
constexpr u32 kWindowsAtOnce = 4;

/// Which windows a thread takes.
struct Share {
  u32 thread;
  u32 threads;
  u32 block;
  u32 blocks;
};

/// For `Reading::general`. Byte by byte, since a view need not be aligned.
PERDIX_INLINE Tally tally_generally(const Scan& scan, u64 limit, Share share) {
  Tally tally = Tally::empty();
  PERDIX_NO_UNROLL
  for (u64 index = share.thread + (u64{share.block} * share.threads); index < scan.windows;
       index += u64{share.blocks} * share.threads) {
    const Window window = scan.locate<1>(index, limit);
    if (window.count == 0) continue;
    u64 bits = 0;
    PERDIX_UNROLL
    for (u32 i = 0; i < sizeof bits; ++i) {
      if (i < scan.coding.bytes) bits |= u64{static_cast<detail::u8>(window.start[i])} << 8 * i;
    }
    tally.add(scan.coding.value_of(bits));
  }
  return tally;
}

/// For the other readings. It adds a window up in its own precision, and only the result in a double's.
template <class Type>
class Scanner {
 public:
  PERDIX_INLINE Scanner(const Scan& scan, u64 limit) : scan_(scan), limit_(limit) {}

  PERDIX_INLINE Tally run(Share share) {
    const u64 block_windows = u64{share.threads} * kWindowsAtOnce;
    PERDIX_NO_UNROLL
    for (u64 first = share.thread + (share.block * block_windows); first < scan_.windows;
         first += share.blocks * block_windows) {
      PERDIX_NO_UNROLL
      for (u32 left = take_whole(first, share.threads); left != 0; left &= left - 1) {
        take_any(locate(first + (u64{detail::lowest_bit(left)} * share.threads)));
      }
    }
    tally_.lowest = lower<double>(tally_.lowest, lowest_);
    tally_.highest = higher<double>(tally_.highest, highest_);
    return tally_;
  }

 private:
  using Bits = typename Type::Bits;
  using Real = typename Type::Real;
  static constexpr u32 kWidth = kWindowBytes / sizeof(Bits);

  /// From the end, which a cache still has if a kernel has just written the array. It is left with the start, which the
  /// next kernel reads first.
  PERDIX_INLINE Window locate(u64 index) const {
    return index < scan_.windows ? scan_.locate<kWidth>(scan_.windows - 1 - index, limit_) : Window{};
  }
  PERDIX_INLINE bool is_whole(Window window) const { return scan_.is_dense && window.count == kWidth; }

  PERDIX_INLINE static Words load(const char* start) {
#ifdef __CUDA_ARCH__
    const uint4 loaded = __ldcg(reinterpret_cast<const uint4*>(start));
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
#else
    Words words{};
    detail::copy_bytes(&words, start, sizeof words);
    return words;
#endif
  }

  /// The first element stands in for those that are missing, and so adds nothing to the sums or the range.
  PERDIX_INLINE Words gather(Window window) const {
    Words words{};
    PERDIX_UNROLL
    for (u32 i = 0; i < kWidth; ++i) {
      const u64 at = reinterpret_cast<u64>(window.start) + (i < window.count ? i * scan_.run_stride : 0);
      const u64 bits = *reinterpret_cast<const Bits*>(at);
      words.at[i * sizeof(Bits) / sizeof(u32)] |= static_cast<u32>(bits) << (i * sizeof(Bits) % sizeof(u32) * 8);
      if constexpr (sizeof(Bits) > sizeof(u32)) words.at[(2 * i) + 1] = static_cast<u32>(bits >> 32);
    }
    return words;
  }

  /// Takes those of the thread's next windows that are whole and ordinary. Returns a bit for each that is left to do.
  PERDIX_INLINE u32 take_whole(u64 first, u32 apart) {
    Words words[kWindowsAtOnce];
    u32 whole = 0;
    u32 left = 0;
    PERDIX_UNROLL
    for (u32 i = 0; i < kWindowsAtOnce; ++i) {
      const Window window = locate(first + (u64{i} * apart));
      if (is_whole(window)) words[i] = load(window.start);
      whole |= (is_whole(window) ? 1U : 0U) << i;
      left |= (window.count != 0 ? 1U : 0U) << i;
    }
    PERDIX_UNROLL
    for (u32 i = 0; i < kWindowsAtOnce; ++i) {
      if ((whole >> i & 1) == 0) continue;
      Real values[kWidth];
      Type::unpack(words[i], values);
      if (add_ordinary(values, kWidth)) left &= ~(1U << i);
    }
    return left;
  }

  PERDIX_INLINE void take_any(Window window) {
    Real values[kWidth];
    Type::unpack(is_whole(window) ? load(window.start) : gather(window), values);
    if (add_ordinary(values, window.count)) return;
    PERDIX_UNROLL
    for (u32 i = 0; i < kWidth; ++i) {
      if (i < window.count) tally_.add(static_cast<double>(values[i]));
    }
  }

  /// Adds nothing, and returns false, if one is not finite or their squares leave the range of a float.
  PERDIX_INLINE bool add_ordinary(const Real* values, u32 count) {
    Real sum = 0;
    Real squares = 0;
    Real lowest = values[0];
    Real highest = values[0];
    PERDIX_UNROLL
    for (u32 i = 1; i < kWidth; ++i) {
      const Real distance = values[i] - values[0];
      sum += distance;
      squares += distance * distance;
      lowest = lower(lowest, values[i]);
      highest = higher(highest, values[i]);
    }
    if (!(squares < Real{1e38F} && (squares > Real{1e-30F} || lowest == highest))) return false;
    tally_.add_sums(count, values[0], sum, squares);
    lowest_ = lower(lowest_, lowest);
    highest_ = higher(highest_, highest);
    return true;
  }

  const Scan& scan_;
  u64 limit_;
  Tally tally_ = Tally::empty();
  Real lowest_ = HUGE_VALF;
  Real highest_ = -HUGE_VALF;
};

// NOLINTEND(*-avoid-c-arrays)

}  // namespace perdix::statistics
