// Which streams a cursor's next reader takes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cursors/state.hpp"

namespace perdix::cursors {

/// How many places are kept in streams that went before they had been read to their end, until a reader asks for them.
constexpr std::size_t kMaxStrays = 1000;
/// How many of a scope's streams that have been read to their ends keep their places: those that ended last.
constexpr std::size_t kSpentKept = 1000;

/// What one host's history has, and has had.
struct Inventory {
  std::vector<streams::Info> streams;   // Every run.
  std::vector<streams::Info> departed;  // The latest that have gone from it.
  u64 forgotten = 0;                    // Others have gone that were opened before this.
};

/// A stream that went before it had been read to its end.
struct Vanished {
  streams::Info info;
  streams::Gap gap;
};

struct Choice {
  std::vector<Vanished> vanished;
  /// In natural order. With those that have been read to their end, unless they have a later run or no place.
  std::vector<streams::Info> streams;
  /// Those of them that are older than the cursor, and that it has never read.
  std::set<streams::Key> backlog;
  /// Later streams were opened no earlier.
  u64 since = 0;
  /// Losses that belong to none of the chosen streams, in words.
  std::vector<std::string> warnings;
  Scope scope;
};

/// Takes each name's newest run, the runs that the cursor has begun, and those that are new to it. With `single` they
/// must be of one name. Gives each a place, and drops the places that are of no more use.
Choice choose(Places& places, const Inventory& inventory, const std::vector<std::string>& patterns, bool single);

}  // namespace perdix::cursors
