// The names and meanings of what `perdix status` counts. docs/operations.md has the same list.
#pragma once

#include <array>
#include <vector>

#include "daemon/drain/drain.hpp"
#include "feed/follower_index.hpp"
#include "protocol/messages.hpp"

namespace perdix::daemon {

/// Why a peer was cut off.
enum class Refusal { user, message, silence, ring };
constexpr std::array kRefusalNames{"user", "message", "silence", "ring"};

/// What the server counts itself.
struct PeerFigures {
  std::array<u64, kRefusalNames.size()> refused{};
  u64 accept_failures = 0;
  u64 lag_bytes = 0;
  u64 max_lag_bytes = 0;
};

/// It waits for neither the drain nor the disk.
std::vector<protocol::Metric> metrics_of(const protocol::Status& status, const history::Counters& history,
                                         const Drain& drain, const feed::FollowerIndex& followers,
                                         const PeerFigures& peers);

}  // namespace perdix::daemon
