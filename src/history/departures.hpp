// The streams that have left a history most recently. A named cursor thus learns of one that came and went between two
// of its readers. They are lines of JSON, in a file beside the history's folder.
#pragma once

#include <vector>

#include "os/files.hpp"
#include "streams/stream.hpp"

namespace perdix::history {

constexpr std::size_t kMostDepartures = 1000;

struct Departures {
  std::vector<streams::Info> streams;  // Only their keys, names, runs, openings, provenance and stored counts.
  detail::u64 forgotten = 0;           // Others have left that were opened before this.
};

/// Passes over lines that are damaged.
Departures read_departures(const os::Path& root);

/// A disk that cannot take the note does not keep the streams, since their leaving is how room is made.
void note_departures(const os::Path& root, const std::vector<streams::Info>& streams);

}  // namespace perdix::history
