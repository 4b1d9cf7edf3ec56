// The model makes no system calls. A ring's pages are plain memory, and the reader's eventfd is a word.
#pragma once

#include "model/seam.hpp"
#include "ring/pages.hpp"

namespace perdix::model {

using detail::u32;
using detail::u64;

constexpr int kReaderEvent = 1;
constexpr int kDropEvent = 2;

/// Clears the pages of ring 0 or 1, and introduces them to the checker.
detail::RingView new_ring(u32 index, u64 capacity);
/// Another mapping of those pages.
ring::Pages map_ring(u32 index);

/// Sleeps until kReaderEvent has been raised.
void await_reader_event();

}  // namespace perdix::model
