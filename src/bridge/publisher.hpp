#pragma once

#include <random>
#include <vector>

#include "bridge/link.hpp"
#include "parcels/packer.hpp"

namespace perdix::bridge {

/// Sends one parcel at a time. The next goes only once the server has stored this one, so that a hole which a puller
/// meets is never one that will still be filled. Calls throw Trouble.
class Publisher {
 public:
  Publisher(const Options& options, Shift& shift);

  Link& link() { return link_; }
  /// How long a parcel should be at most.
  std::size_t parcel_bytes() const;

  void send(parcels::Packer::Packed& parcel);
  /// Waits until the server has stored the parcel, and returns the sequence number of its first part. Nothing if that
  /// has taken longer than `patience` since it was sent.
  std::optional<u64> await(os::Clock::duration patience);

 private:
  void take_answer(const NatsMessage& answer);

  Shift& shift_;
  Link link_;
  std::string subject_;
  std::string inbox_;
  NatsSubscription answers_;
  std::random_device random_;
  os::Clock::time_point sent_at_;
  std::vector<u64> sequences_;  // By part; 0 until it has been answered.
  std::size_t unanswered_ = 0;
};

}  // namespace perdix::bridge
