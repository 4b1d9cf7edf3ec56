// What `perdix.stats` says of an array. In a record of arrays it is a float64 array of 8, whose field's specification
// starts with `stats`.
#pragma once

#include <string_view>

#include "format/text_buffer.hpp"

namespace perdix::format {

struct Spec;

struct Statistics {
  static constexpr int kNumbers = 8;
  static constexpr double kAllRows = -1;

  // These four are of the finite elements, and NaN if there is none.
  double lowest;
  double highest;
  double mean;
  double deviation;  // Of the population.
  double nans;
  double infinities;
  double elements;  // With those that are not finite, and without the rows that were left out.
  double rows;      // How many were read.
};
static_assert(sizeof(Statistics) == Statistics::kNumbers * sizeof(double));

/// Goes on from the array's type and shape. `spec` is for the first four numbers.
void append_statistics(const Spec& spec, std::string_view numbers, TextBuffer& out);

}  // namespace perdix::format
