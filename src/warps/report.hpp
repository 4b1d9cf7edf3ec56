// Where the warps of one launch last logged, and that in words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/format.hpp"
#include "records/frame.hpp"

namespace perdix::warps {

using detail::u32;
using detail::u64;

/// The largest grid has 2^68 warps.
using WarpCount = unsigned __int128;

struct Launch {
  u32 number;
  records::Index3 grid;
  records::Index3 block_shape;

  u64 blocks() const { return u64{grid[0]} * grid[1] * grid[2]; }
  /// The last may lack some lanes.
  u32 warps_in_block() const { return (block_shape[0] * block_shape[1] * block_shape[2] - 1) / records::kMaxLanes + 1; }
  WarpCount warps() const { return WarpCount{blocks()} * warps_in_block(); }
  records::Index3 index_of(u64 block) const;

  friend bool operator==(const Launch&, const Launch&) = default;
};

/// The same warps of each of a run of blocks.
struct Range {
  u64 first_block;
  u64 last_block;
  u32 warps;  // A bit for each.

  WarpCount count() const { return WarpCount{last_block - first_block + 1} * detail::count_bits(warps); }
};

struct LastRecord {
  std::string text;  // Of a record in pieces, the first piece's.
  u64 time;
  Level level;
  records::DevicePlace place;
};

/// The warps that last logged on one line or with one format, or with no site, or never.
struct Group {
  static constexpr std::size_t kMaxRanges = 1000;

  bool has_logged = false;
  std::optional<format::Site> site;
  WarpCount warps = 0;
  std::vector<Range> ranges;  // The first kMaxRanges.
  std::optional<LastRecord> last;

  /// How many warps lie beyond the first `listed` ranges.
  WarpCount unlisted(std::size_t listed = kMaxRanges) const;
};

struct Report {
  Launch launch;
  std::vector<Group> groups;        // The rarest first, and of equals the one that fell silent first.
  std::vector<u32> other_launches;  // That have logged since this one began.
};

std::string decimal(WarpCount count);

/// Harmless lines: the launch, and then each group.
std::string describe(const Report& report);

}  // namespace perdix::warps
