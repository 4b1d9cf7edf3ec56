// The types of element that a GPU unpacks, and compares, two at a time. See scanner.hpp.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "statistics/scanner.hpp"

namespace perdix::statistics {

template <class Pair, u32 Infinities>
struct PairRange {
  Pair least = format::Coding::as<Pair>(Infinities);
  Pair greatest = format::Coding::as<Pair>(Infinities | 0x80008000);

  PERDIX_INLINE void add(const Pair& pair) {
    least = __hmin2(least, pair);
    greatest = __hmax2(greatest, pair);
  }
  PERDIX_INLINE float lowest() const { return fminf(__low2float(least), __high2float(least)); }
  PERDIX_INLINE float highest() const { return fmaxf(__low2float(greatest), __high2float(greatest)); }
};

struct Bfloat16Pairs {
  using Bits = detail::u16;
  using Real = float;
  using Range = PairRange<__nv_bfloat162, 0x7f807f80>;

  PERDIX_INLINE static void unpack(const Words& words, Real* values, Range& range) {
    PERDIX_UNROLL
    for (const u32 word : words.at) {
      range.add(format::Coding::as<__nv_bfloat162>(word));
      *values++ = format::Coding::as<float>(word << 16);
      *values++ = format::Coding::as<float>(word & 0xffff0000);
    }
  }
};

struct Float16Pairs {
  using Bits = detail::u16;
  using Real = float;
  using Range = PairRange<__half2, 0x7c007c00>;

  PERDIX_INLINE static void unpack_pair(const __half2& pair, Real*& values, Range& range) {
    range.add(pair);
    *values++ = __low2float(pair);
    *values++ = __high2float(pair);
  }
  PERDIX_INLINE static void unpack(const Words& words, Real* values, Range& range) {
    PERDIX_UNROLL
    for (const u32 word : words.at) unpack_pair(format::Coding::as<__half2>(word), values, range);
  }
};

/// A half holds each of its values.
template <__nv_fp8_interpretation_t Kind>
struct Float8Pairs : Float16Pairs {
  using Bits = detail::u8;

  PERDIX_INLINE static void unpack(const Words& words, Real* values, Range& range) {
    PERDIX_UNROLL
    for (const u32 word : words.at) {
      unpack_pair(__nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(word), Kind), values, range);
      unpack_pair(__nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(word >> 16), Kind), values, range);
    }
  }
};

}  // namespace perdix::statistics
