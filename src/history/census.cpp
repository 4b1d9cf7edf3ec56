#include "history/census.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace perdix::history {
namespace {

// A group is quiet if the largest has written this many times what it keeps.
constexpr u64 kFloodFactor = 4;
// After two groups for each power of four.
constexpr std::size_t kRemoved = Census::kGroups - 1;

/// Roughly what a stream's chunks before that place take in plain segments.
u64 size_before(const streams::Position& place) {
  return place.before.bytes + place.before.records * sizeof(detail::FrameHeader) + place.chunk * sizeof(ChunkHeader);
}

}  // namespace

std::size_t Census::group_of(const StreamState& stream, bool is_removed) {
  if (is_removed) return kRemoved;
  const std::size_t power = std::bit_width(size_before(stream.end)) / 2;
  return 2 * power + (stream.end_chunk() ? 1 : 0);
}

void Census::enter(const StreamState& stream, bool is_removed) {
  if (stream.segments.empty()) return;
  Group& group = groups_.at(group_of(stream, is_removed));
  group.written += size_before(stream.end);
  group.expired += size_before(stream.expired);
}

void Census::leave(const StreamState& stream, bool is_removed) {
  if (stream.segments.empty()) return;
  Group& group = groups_.at(group_of(stream, is_removed));
  group.written -= size_before(stream.end);
  group.expired -= size_before(stream.expired);
}

std::bitset<Census::kGroups> Census::quiet_groups(u64 room) const {
  const u64 most = std::ranges::max(groups_, {}, &Group::written).written;
  std::array<std::size_t, kRemoved> rising{};
  std::iota(rising.begin(), rising.end(), 0);
  std::ranges::sort(rising, {}, [this](std::size_t number) { return std::pair(groups_.at(number).written, number); });
  std::bitset<kGroups> quiet;
  for (const std::size_t number : rising) {
    const Group& group = groups_.at(number);
    const u64 kept = group.written - group.expired;
    if (group.written == most || kept >= std::min(room, most / kFloodFactor)) break;
    room -= kept;
    quiet.set(number);
  }
  return quiet;
}

}  // namespace perdix::history
