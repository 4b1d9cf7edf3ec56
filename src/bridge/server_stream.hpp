// The JetStream stream that holds the parcels.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bridge/nats_link.hpp"

namespace perdix::bridge {

struct ServerStream {
  u64 first = 0;  // The sequence numbers that the server has. With no messages, `first` is above `last`.
  u64 last = 0;
  std::int64_t created = 0;  // Tells it from another of its name, whose numbers mean something else.
  std::optional<u64> max_bytes;
  std::size_t longest_message = 0;
};

/// Nanoseconds since 1970, from a time such as 2026-01-31T12:00:00.25Z.
std::int64_t parse_time(const std::string& text);

/// Creates the stream if the server has none, with as many of three replicas as there are servers for. Throws
/// TransientError, or an Error for what waiting will not mend.
ServerStream find_or_create_stream(NatsLink& link);

}  // namespace perdix::bridge
