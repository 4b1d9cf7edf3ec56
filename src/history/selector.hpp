#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/store.hpp"
#include "streams/pattern.hpp"

namespace perdix::history {

/// Chooses streams by users' patterns. No patterns choose every stream. Use it with the store's lock held.
class Selector {
 public:
  Selector(const Store& store, const std::vector<std::string>& patterns);

  /// Whether a run is chosen if it is its name's newest, or if `every_run` is asked for.
  bool matches(const streams::Definition& definition) const;

  /// The chosen streams in natural order: all that are live, and up to `most_ended` of those that ended last.
  std::vector<streams::Info> select(bool every_run, std::optional<u64> most_ended) const;

  /// Throws an Error, with a suggestion if there is one, for the first pattern that chooses nothing.
  void require_matches() const;

  /// The stream that the only pattern spells out, or else its only match. Throws if there is no such stream.
  streams::Info only() const;

  /// The ended runs that match. Throws if there are none, or if a pattern spells out a stream that is live.
  std::vector<streams::Key> removable() const;

 private:
  bool chooses(const streams::Pattern& pattern, const std::string& name, const std::vector<streams::Key>& runs) const;

  const Store& store_;
  std::vector<std::string> typed_;
  std::vector<streams::Pattern> patterns_;
};

}  // namespace perdix::history
