#pragma once

#include <mutex>

#include "history/store.hpp"

namespace perdix::history {

/// Holds the store's lock over work that grows with the streams, and lets a waiting thread in after each slice of it.
///
/// The store may change between slices. A stream that the thread which takes the changes has found stays findable, but
/// iterators and other references do not stay valid.
class SlicedLock {
 public:
  static constexpr u64 kStepsPerSlice = 64;

  explicit SlicedLock(const Store& store) : store_(store), held_(store.lock()) {}

  /// Counts a bounded piece of work. True if that ended a slice.
  bool step() {
    if (++steps_ % kStepsPerSlice != 0) return false;
    held_.unlock();
    held_ = store_.lock();
    return true;
  }

  /// It has changed if the store may have.
  u64 slice() const { return steps_ / kStepsPerSlice; }

  /// Visits a map's entries, a step for each, until `visit` returns false. `visit` may take steps too.
  template <class Map, class Visit>
  void walk(const Map& map, Visit visit) {
    for (auto each = map.begin(); each != map.end();) {
      const auto key = each->first;
      const u64 began = slice();
      if (!visit(key, each->second)) return;
      step();
      each = began == slice() ? std::next(each) : map.upper_bound(key);
    }
  }

  /// For good.
  void unlock() { held_.unlock(); }

 private:
  const Store& store_;
  std::unique_lock<std::mutex> held_;
  u64 steps_ = 0;
};

}  // namespace perdix::history
