// Sums from which an array's statistics follow, and which can be added up in any order.
#pragma once

#include <perdix/detail/portable.hpp>

#include <cmath>

#include "format/statistics.hpp"

namespace perdix::statistics {

using detail::u32;
using detail::u64;

// What these give for a NaN is not used. A GPU has an instruction for floats only.
template <class Real>
PERDIX_INLINE Real lower(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == sizeof(float)) return fminf(a, b);
#endif
  return a < b ? a : b;
}

template <class Real>
PERDIX_INLINE Real higher(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == sizeof(float)) return fmaxf(a, b);
#endif
  return a > b ? a : b;
}

/// The sums are of the distances from a pivot, which is one of the elements. Distances from zero would lose the
/// deviation of numbers that lie close together, and distances from the mean would take a division at each step.
struct alignas(16) Tally {
  double count;  // Of the finite elements.
  double pivot;
  double sum;
  double squares;
  double lowest;
  double highest;
  double nans;
  double infinities;

  PERDIX_INLINE static Tally empty() { return {0, 0, 0, 0, HUGE_VAL, -HUGE_VAL, 0, 0}; }

  /// For sums that were taken around another pivot than it has now.
  PERDIX_INLINE void move_pivot_from(double old) {
    const double shift = old - pivot;
    const double moved = sum + (count * shift);
    squares += shift * (sum + moved);
    sum = moved;
  }

  PERDIX_INLINE void add(Tally other) {
    const double theirs = other.pivot;
    other.pivot = pivot = count == 0 ? theirs : pivot;
    other.move_pivot_from(theirs);
    *this = {count + other.count,
             pivot,
             sum + other.sum,
             squares + other.squares,
             lower(lowest, other.lowest),
             higher(highest, other.highest),
             nans + other.nans,
             infinities + other.infinities};
  }

  PERDIX_INLINE void add(double element) {
    if (fabs(element) < HUGE_VAL) return add({1, element, 0, 0, element, element, 0, 0});
    infinities += fabs(element) == HUGE_VAL ? 1 : 0;
    nans += fabs(element) == HUGE_VAL ? 0 : 1;
  }

  PERDIX_INLINE bool is_finite() const { return nans == 0 && infinities == 0; }
  /// NaN if no element is finite.
  PERDIX_INLINE double largest() const { return count == 0 ? double{NAN} : higher(fabs(lowest), fabs(highest)); }

  PERDIX_INLINE format::Statistics statistics(double rows) const {
    const double elements = count + nans + infinities;
    if (count == 0) return {NAN, NAN, NAN, NAN, nans, infinities, elements, rows};
    const double share = 1 / count;
    const double offset = sum * share;
    const double variance = (squares * share) - (offset * offset);
    // The squares of doubles can overflow, as they do in NumPy.
    const double deviation = squares < HUGE_VAL ? sqrt(higher(variance, 0.0)) : HUGE_VAL;
    return {lowest, highest, pivot + offset, deviation, nans, infinities, elements, rows};
  }
};

}  // namespace perdix::statistics
