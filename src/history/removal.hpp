#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "history/erasure.hpp"
#include "history/store.hpp"

namespace perdix::history {

/// Takes ended streams out of history, and their text and names off the disk. The thread that writes gets only short
/// steps of that, and the caller's does the rest. Nothing may compress segments meanwhile.
class Removal {
 public:
  /// Runs a step on the thread that writes, and throws if it does.
  using OnWriter = std::function<void(const std::function<void()>&)>;

  Removal(Store& store, OnWriter on_writer) : store_(store), on_writer_(std::move(on_writer)) {}

  /// Passes over those that have gone meanwhile. Throws if the disk fails, having done what it could.
  /// The writer first calls `prepare` with each, which has to end one that is live.
  void remove(std::vector<streams::Key> keys, const std::function<void(streams::Key)>& prepare = {});
  /// Does what an earlier call or an earlier daemon left undone.
  void resume();

 private:
  bool is_there(streams::Key key) const;
  /// Null if it has gone.
  Log* log_of(u64 producer) const;
  /// Has the writer call `piece`, a few times in each step, until it returns false.
  void in_steps(const std::function<bool()>& piece);
  /// Has the writer call `visit` with each number below `count`, a few in each step.
  void in_steps(std::size_t count, const std::function<void(std::size_t)>& visit);
  void note_departures_of(const std::vector<streams::Key>& keys);
  void erase_departed();
  void set_aside(Log& log);
  /// Logs whose streams have all been removed.
  void take_out(const std::vector<u64>& producers);
  void delete_set_aside();
  void visit_unerased(u64 producer, const std::function<void(Log&, u32)>& visit);
  void erase_from_log(u64 producer);
  void keep_erased(const SegmentName& name, const ErasedSegment& erased);

  Store& store_;
  OnWriter on_writer_;
  std::set<std::string, std::less<>> names_;
};

}  // namespace perdix::history
