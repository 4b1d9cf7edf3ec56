#pragma once

#include <functional>
#include <set>
#include <string_view>

#include "parcels/packer.hpp"

namespace perdix::parcels {

/// A parcel on its way to the server: which parts have been sent, and which are stored. It can go on over another
/// connection, with parts of another length. It does no I/O, and its times are wall times, which count a suspend.
class Upload {
 public:
  Upload(Packer::Packed parcel, u64 now);

  const Packer::Packed& parcel() const { return parcel_; }
  bool is_sent() const { return sent_ == header_.size; }
  bool is_stored() const { return stored_ == header_.size; }
  /// The server's numbers for the first and the latest of the stored parts, or 0.
  u64 first_sequence() const { return first_sequence_; }
  u64 last_sequence() const { return last_sequence_; }

  /// Gives `send` the next part, of up to `longest` bytes with its header.
  void send_part(std::size_t longest, const std::function<void(std::string_view)>& send);
  /// The server has stored the oldest part that was unconfirmed. False if a Joiner may have given up on the parcel by
  /// then, in which case the upload has started over.
  bool confirm(u64 sequence, u64 now);

  /// The parts that are unconfirmed will be sent again.
  void rewind(u64 now);
  /// All will be sent again, as another parcel.
  void start_over(u64 now);

 private:
  bool is_stale(u64 now) const;

  Packer::Packed parcel_;
  PartHeader header_;
  // Where any part has ended. A Joiner may stand at each, since an unconfirmed part may have been stored, and it takes
  // only a part that begins there. So no later part crosses one.
  std::set<u32> cuts_;
  u32 sent_ = 0;
  u32 stored_ = 0;
  u32 repeated_ = 0;  // Parts up to here may be repeats, which a Joiner ignores.
  u64 advanced_at_ = 0;
  u64 first_sequence_ = 0;
  u64 last_sequence_ = 0;
};

}  // namespace perdix::parcels
