// Sums from which an array's statistics follow, and which can be added up in any order.
#pragma once

#include <perdix/detail/portable.hpp>

#include <cmath>

#include "format/statistics.hpp"

namespace perdix::statistics {

using detail::u32;
using detail::u64;

/// What these two give for a NaN is not used.
template <class Real>
PERDIX_INLINE Real lower(Real a, Real b) {
#ifdef __CUDA_ARCH__
  return fmin(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class Real>
PERDIX_INLINE Real higher(Real a, Real b) {
#ifdef __CUDA_ARCH__
  return fmax(a, b);
#else
  return a > b ? a : b;
#endif
}

/// The sums are of the distances from a pivot, which is one of the elements. Distances from zero would lose the
/// deviation of numbers that lie close together, and distances from the mean would take a division at each step.
struct Tally {
  static constexpr int kNumbers = 8;

  double count;  // Of the finite elements.
  double pivot;
  double sum;
  double squares;
  double lowest;
  double highest;
  double nans;
  double infinities;

  PERDIX_INLINE static Tally empty() { return {0, 0, 0, 0, HUGE_VAL, -HUGE_VAL, 0, 0}; }

  /// Adds the sums of some finite elements, around a pivot of their own.
  PERDIX_INLINE void add_sums(double more, double their_pivot, double their_sum, double their_squares) {
    pivot = count == 0 ? their_pivot : pivot;
    const double shift = their_pivot - pivot;
    const double shifted_sum = their_sum + (more * shift);
    squares += their_squares + (shift * (their_sum + shifted_sum));
    sum += shifted_sum;
    count += more;
  }

  PERDIX_INLINE void add(double element) {
    if (fabs(element) < HUGE_VAL) {
      add_sums(1, element, 0, 0);
      lowest = lower(lowest, element);
      highest = higher(highest, element);
    } else if (fabs(element) == HUGE_VAL) {
      ++infinities;
    } else {
      ++nans;
    }
  }

  PERDIX_INLINE void add(const Tally& other) {
    add_sums(other.count, other.pivot, other.sum, other.squares);
    lowest = lower(lowest, other.lowest);
    highest = higher(highest, other.highest);
    nans += other.nans;
    infinities += other.infinities;
  }

  PERDIX_INLINE bool is_finite() const { return nans == 0 && infinities == 0; }
  /// NaN if no element is finite.
  PERDIX_INLINE double largest() const { return count == 0 ? double{NAN} : higher(fabs(lowest), fabs(highest)); }

  PERDIX_INLINE format::Statistics statistics(double rows) const {
    const double elements = count + nans + infinities;
    if (count == 0) return {NAN, NAN, NAN, NAN, nans, infinities, elements, rows};
    const double offset = sum / count;
    const double variance = (squares / count) - (offset * offset);
    // The squares of doubles can overflow, as they do in NumPy.
    const double deviation = squares < HUGE_VAL ? sqrt(higher(variance, 0.0)) : HUGE_VAL;
    return {lowest, highest, pivot + offset, deviation, nans, infinities, elements, rows};
  }
};
static_assert(sizeof(Tally) == Tally::kNumbers * sizeof(double));

}  // namespace perdix::statistics
