#pragma once

#include <array>
#include <bitset>

#include "history/stream_state.hpp"

namespace perdix::history {

/// What the streams that have chunks in a log take of it, in groups.
///
/// Streams of about one size are a group, so that many small ones are a flood as much as a large one is. Live ones
/// count apart from ended ones, and removed ones apart from both.
class Census {
 public:
  static constexpr std::size_t kGroups = 67;
  static std::size_t group_of(const StreamState& stream, bool is_removed);

  void enter(const StreamState& stream, bool is_removed);
  /// As it was entered.
  void leave(const StreamState& stream, bool is_removed);

  /// The groups that keep little beside the largest, and no more than `room` bytes together.
  std::bitset<kGroups> quiet_groups(u64 room) const;

 private:
  struct Group {
    u64 written = 0;
    u64 expired = 0;
  };

  std::array<Group, kGroups> groups_{};
};

}  // namespace perdix::history
