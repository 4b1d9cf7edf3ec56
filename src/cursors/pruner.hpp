// Keeps a follower's places from growing with the streams that it has read.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "cursors/state.hpp"

namespace perdix::cursors {

/// Drops the places that a follower no longer needs: those that its scope stands for, and those of streams that history
/// no longer names.
class Pruner {
 public:
  /// History names the last `departures` streams that have left it.
  Pruner(Scope scope, std::size_t departures) : scope_(std::move(scope)), departures_(departures) {}

  /// For each stream that the follower is told of.
  void add(const Places& places, const streams::Info& stream);
  /// Every stream of the scope that was opened before `time` has been given a place.
  void reach(u64 time) { reached_ = time; }
  /// No more will be read of these. Their places go once they are spent.
  void retire(const std::vector<streams::Key>& keys);
  void note_removed(streams::Key key) { removed_.push_back(key); }

  void prune(Places& places);

 private:
  Scope scope_;
  std::size_t departures_;
  bool is_in_scope_ = true;  // A reader of one name takes another if all runs of the first have gone.
  u64 reached_ = 0;
  std::set<streams::Key> older_;  // Than the cursor. No scope stands for these.
  std::vector<streams::Key> retired_;
  std::deque<streams::Key> removed_;
};

}  // namespace perdix::cursors
