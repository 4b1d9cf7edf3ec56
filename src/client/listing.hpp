// What lists of streams show besides their Infos.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/location.hpp"

namespace perdix::client {

/// For how many nanoseconds each of the live streams has written nothing.
using QuietTimes = std::map<streams::Key, detail::u64>;
QuietTimes read_quiet_times(const std::vector<streams::Info>& streams, const Location& location);

/// Matching streams that retention has forgotten. They have no gaps of their own.
struct Forgotten {
  std::string message;  // "3 older streams no longer listed: 12 records (480 bytes) expired".
  std::optional<streams::Count> exactly;
};

/// One for each host that has any.
std::vector<Forgotten> find_forgotten(const Patterns& patterns, const Location& location);

}  // namespace perdix::client
