// The JetStream stream that holds the parcels.
#pragma once

#include <cstdint>
#include <optional>

#include "bridge/link.hpp"

namespace perdix::bridge {

struct ServerStream {
  u64 first = 0;  // The sequence numbers that the server has. With no messages, `first` is above `last`.
  u64 last = 0;
  std::int64_t created = 0;  // Tells it from another of its name, whose numbers mean something else.
  std::optional<u64> most_bytes;
  std::size_t longest_message = 0;
};

/// Creates it if the server has none, with as many of three replicas as there are servers for. Throws Trouble, or an
/// Error for what waiting will not mend.
ServerStream find_or_create_stream(Link& link, const Options& options, Shift& shift);

}  // namespace perdix::bridge
