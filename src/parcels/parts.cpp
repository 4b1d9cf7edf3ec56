#include "parcels/parts.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "os/bytes.hpp"

namespace perdix::parcels {
namespace {

constexpr std::size_t kMaxHeldBytes = std::size_t{1} << 30;
constexpr std::size_t kMaxUnfinished = 4096;
constexpr u64 kTidyingInterval = 1'000'000'000;
constexpr u64 kStaleAfter = std::chrono::nanoseconds(kLongestWait).count();

PartHeader parse_header(std::string_view message) {
  constexpr std::size_t kLasting = 8;  // The magic and the version are the same in every version.
  if (message.size() < kLasting || !message.starts_with("PDXP")) throw Error("it is no message of perdix's");
  if (const auto version = os::load<u32>(message.substr(4)); version != kWireVersion) {
    throw Error("it has version " + std::to_string(version) + " of the bridge's format, and this perdix reads only " +
                std::to_string(kWireVersion));
  }
  if (message.size() <= sizeof(PartHeader)) throw Error("a part is cut short");
  const auto header = os::load<PartHeader>(message);
  if (header.size > kLargestParcel) throw Error("a parcel is longer than 8 MiB");
  if (header.offset + (message.size() - sizeof header) > header.size) throw Error("a part lies outside its parcel");
  return header;
}

/// Lays a header over the end of the part before, for as long as it lives.
class Overlay {
 public:
  Overlay(char* place, const PartHeader& header) : place_(place) {
    std::memcpy(covered_.data(), place_, covered_.size());
    std::memcpy(place_, &header, sizeof header);
  }
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;
  ~Overlay() { std::memcpy(place_, covered_.data(), covered_.size()); }

 private:
  char* place_;
  std::array<char, sizeof(PartHeader)> covered_{};
};

}  // namespace

void cut_part(std::string& bytes, const PartHeader& header, std::size_t length,
              const std::function<void(std::string_view)>& send) {
  const Overlay overlay(&bytes[header.offset], header);
  send(std::string_view(bytes).substr(header.offset, sizeof header + length));
}

void cut(std::string& bytes, PartHeader header, std::size_t longest,
         const std::function<void(std::string_view)>& send) {
  header.size = static_cast<u32>(bytes.size() - sizeof header);
  for (std::size_t offset = 0; offset < header.size; offset += longest - sizeof header) {
    header.offset = static_cast<u32>(offset);
    cut_part(bytes, header, longest - sizeof header, send);
  }
}

std::optional<Joiner::Whole> Joiner::take(std::string_view subject, std::string_view message, Mark mark) {
  const Mark before = std::exchange(last_, mark);
  drop_stale();
  const PartHeader header = parse_header(message);
  message.remove_prefix(sizeof header);
  if (message.size() == header.size) return Whole{message, header.roll_call};

  const std::pair key(std::string(subject), header.parcel);
  if (header.offset == 0) unfinished_.try_emplace(key, Unfinished{{}, header.size, before, mark.time});
  const auto found = unfinished_.find(key);
  if (found == unfinished_.end()) return std::nullopt;
  Unfinished& parcel = found->second;
  if (header.size != parcel.size || header.offset != parcel.bytes.size()) return std::nullopt;
  parcel.bytes += message;
  parcel.time = mark.time;
  held_bytes_ += message.size();
  if (parcel.bytes.size() < parcel.size) return std::nullopt;
  held_bytes_ -= parcel.size;
  joined_ = std::move(parcel.bytes);
  unfinished_.erase(found);
  return Whole{joined_, header.roll_call};
}

/// A pusher that was killed between two parts never sends the rest.
void Joiner::drop_stale() {
  const auto is_full = [this] { return held_bytes_ > kMaxHeldBytes || unfinished_.size() > kMaxUnfinished; };
  if (!is_full() && last_.time / kTidyingInterval == tidied_at_ / kTidyingInterval) return;
  tidied_at_ = last_.time;
  while (!unfinished_.empty()) {
    const auto oldest = std::ranges::min_element(unfinished_, {}, [](const auto& each) { return each.second.time; });
    if (!is_full() && last_.time < oldest->second.time + kStaleAfter) return;
    held_bytes_ -= oldest->second.bytes.size();
    unfinished_.erase(oldest);
  }
}

Mark Joiner::settled(u64 now) const {
  Mark mark = last_;
  for (const auto& [key, parcel] : unfinished_) {
    if (now < parcel.time + kStaleAfter && parcel.before.sequence < mark.sequence) mark = parcel.before;
  }
  return mark;
}

std::string subject_token(std::string_view host) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string token;
  for (const char c : host) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_') {
      token += c;
    } else {
      token += {'%', kHex[static_cast<unsigned char>(c) / 16], kHex[static_cast<unsigned char>(c) % 16]};
    }
  }
  return token;
}

}  // namespace perdix::parcels
