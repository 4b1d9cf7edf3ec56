// How much of a log that another host writes has arrived here.
//
// A network's file system brings a writer's pages late and in any order. So a segment can be short or have holes of
// zeros, while its index, the log's summary or the next segment is there already.
#pragma once

#include <optional>
#include <vector>

#include "history/log.hpp"

namespace perdix::history {

/// A place in a log, between two batches.
struct Spot {
  u32 segment = 1;
  u64 offset = sizeof(SegmentHeader);

  friend auto operator<=>(const Spot&, const Spot&) = default;
};

/// Nothing this far from a log's end is still on its way.
constexpr u64 kMaxInFlight = u64{64} << 20;

/// What a reader knows besides the files.
struct Outlook {
  /// It will read on. So it never takes a torn last batch, which the next daemon may write anew.
  bool follows = false;
  /// It has had all before this. The rest is new to it, whatever the files' times say.
  std::optional<Spot> reached;
};

/// What a segment's index says of it.
struct Seal {
  u64 size;
  bool has_damage;  // Its own host has found that.
};

std::optional<Seal> read_seal(const SegmentName& name);

/// Where a reader has to stop for now.
struct Frontier {
  Spot spot;
  bool has_more;  // Something lies behind it besides the batch that is being written.
};

/// Nothing if a reader can take the files as they are. `summary` is the log as its summary has it, of which the
/// segments up to `whole_through` are complete.
std::optional<Frontier> find_frontier(const os::Path& root, const Log& summary, u32 whole_through,
                                      const std::vector<ListedFile>& files, const Outlook& outlook);

}  // namespace perdix::history
