// The streams that have left a history. A named cursor thus learns of one that came and went between two of its
// readers, and `cat` of those that it can no longer list. They are lines of JSON, in a file beside the history's
// folder.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "os/files.hpp"
#include "streams/pattern.hpp"
#include "streams/stream.hpp"

namespace perdix::history {

constexpr std::size_t kMaxDepartures = 1000;

/// Expired streams that were their names' newest runs.
struct Tally {
  detail::u64 streams = 0;
  detail::Count stored{};
  bool is_exact = true;  // Otherwise it is the most that there can be.
};

struct Departures {
  /// The most recent, with only their keys, names, runs, openings, provenance, stored counts and `superseded`. One that
  /// was removed has no name.
  std::vector<streams::Info> streams;
  detail::u64 forgotten = 0;  // Others have left that were opened before this.
  /// Those others, by name. Where that would be too many they are joined by group, which is empty or ends in a slash.
  std::map<std::string, Tally> tallies;

  Tally expired(const std::vector<streams::Pattern>& patterns) const;
};

os::Path departures_of(const os::Path& root);

/// Passes over lines that are damaged.
Departures read_departures(const os::Path& root);

/// Sets blocks aside for the next notes, so that a full disk takes them.
void make_room_for_departures(const os::Path& root);

/// Adds to the file, and cuts it down often enough that doing so is quick.
class DepartureNotes {
 public:
  explicit DepartureNotes(os::Path root) : root_(std::move(root)) {}

  /// A disk that cannot take the note does not keep the streams, since their leaving is how room is made.
  void add(const std::vector<streams::Info>& streams, detail::u64 forgotten = 0);

 private:
  os::Path root_;
  std::size_t appended_ = kMaxDepartures;  // Since it was cut down. An earlier daemon may have added as many.
};

/// Takes names and groups out of the file. Throws if the disk refuses.
void erase_departed_names(const os::Path& root, const std::function<bool(const std::string&)>& is_erased);

}  // namespace perdix::history
