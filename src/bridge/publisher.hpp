#pragma once

#include <string>
#include <vector>

#include "bridge/nats_link.hpp"
#include "bridge/pace.hpp"
#include "bridge/server_stream.hpp"
#include "parcels/upload.hpp"

namespace perdix::bridge {

/// Sends one parcel at a time. The next goes only once the server has stored this one, so that a hole which a puller
/// meets is never one that will still be filled. Calls throw TransientError.
///
/// A parcel goes in rounds of parts, both sized to the link. Confirmations then keep coming, which is the only sign of
/// life when a tunnel or proxy has taken the bytes into its own buffers.
class Publisher {
 public:
  Publisher(const Options& options, RetryLoop& retry_loop);

  /// As it was when the link was made, or last looked.
  const ServerStream& stream() const { return stream_; }
  void look();
  /// How long a parcel should be at most.
  std::size_t parcel_bytes() const;

  /// Sends the next round.
  void send(parcels::Upload& upload);
  /// Waits until the server has stored that round.
  void await(parcels::Upload& upload);

 private:
  void take_answer(const NatsMessage& message);

  NatsLink link_;
  ServerStream stream_;
  std::string subject_;
  Inbox answers_;
  Window window_;
  os::Clock::time_point sent_at_;
  std::size_t round_bytes_ = 0;
  u64 earlier_parts_ = 0;       // Sent on this link before the round.
  std::vector<u64> sequences_;  // By part of the round; 0 until it has been answered.
};

}  // namespace perdix::bridge
