#include "parcels/upload.hpp"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

namespace perdix::parcels {

Upload::Upload(Packer::Packed parcel, u64 now) : parcel_(std::move(parcel)) {
  header_.size = static_cast<u32>(parcel_.bytes.size() - sizeof header_);
  header_.roll_call = parcel_.roll_call;
  start_over(now);
}

void Upload::start_over(u64 now) {
  static std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  header_.parcel = random();
  cuts_ = {header_.size};
  sent_ = stored_ = repeated_ = 0;
  first_sequence_ = last_sequence_ = 0;
  advanced_at_ = now;
}

void Upload::send_part(std::size_t longest, const std::function<void(std::string_view)>& send) {
  const auto length =
      static_cast<u32>(std::min<std::size_t>(longest - sizeof header_, *cuts_.upper_bound(sent_) - sent_));
  header_.offset = sent_;
  sent_ += length;
  cuts_.insert(sent_);
  cut_part(parcel_.bytes, header_, length, send);
}

/// Half of a Joiner's wait, since a part is stored at some time between two confirmations.
bool Upload::is_stale(u64 now) const {
  const u64 limit = std::chrono::nanoseconds(kLongestWait).count() / 2;
  return cuts_.size() > 1 && now > advanced_at_ + limit;
}

bool Upload::confirm(u64 sequence, u64 now) {
  if (is_stale(now)) {
    start_over(now);
    return false;
  }
  if (stored_ == 0) first_sequence_ = sequence;
  last_sequence_ = sequence;
  stored_ = *cuts_.upper_bound(stored_);
  if (stored_ > repeated_) advanced_at_ = now;
  return true;
}

void Upload::rewind(u64 now) {
  if (stored_ == 0 || is_stale(now)) return start_over(now);
  repeated_ = std::max(repeated_, std::exchange(sent_, stored_));
}

}  // namespace perdix::parcels
