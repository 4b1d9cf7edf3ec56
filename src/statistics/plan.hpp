#pragma once

#include "producer/arrays_record.hpp"
#include "statistics/scan.hpp"

namespace perdix::statistics {

using producer::Array;

/// An array, of which only the first `rows` count.
struct Subject {
  Array array;
  Array rows;  // One integer, on the host or on the array's GPU. On the host, a negative one stands for all.
};

/// `fastest` is the last Reading that whoever scans it has. A complex number counts as its two parts. Throws an Error
/// for a type that has no statistics, and for rows that cannot be read.
Scan plan_scan(const Subject& subject, Reading fastest);

}  // namespace perdix::statistics
