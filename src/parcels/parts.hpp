// A parcel travels in parts, each no longer than a server's messages may be.
#pragma once

#include <perdix/error.hpp>

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "streams/stream.hpp"

namespace perdix::parcels {

using detail::u32;
using detail::u64;

constexpr u32 kWireVersion = 1;
constexpr std::size_t kLargestParcel = std::size_t{8} << 20;
/// A Joiner waits this long for a parcel's next part, by the server's clock.
constexpr std::chrono::minutes kLongestWait{5};

/// Each part starts with this.
struct PartHeader {
  std::array<char, 4> magic{'P', 'D', 'X', 'P'};
  u32 version = kWireVersion;
  u64 parcel = 0;  // Random, and new each time that the parcel is sent from its start.
  u32 size = 0;    // Of the whole parcel.
  u32 offset = 0;
  u64 roll_call = 0;  // Unless 0, the parcel is a page of a roll call, which has this number in each of its pusher's.
};
static_assert(sizeof(PartHeader) == 32);

/// `bytes` are room for a PartHeader, and then the parcel. Gives `send` the part with `length` bytes from the header's
/// offset, where it lies. Afterwards the parcel is as it was, also if `send` throws.
void cut_part(std::string& bytes, const PartHeader& header, std::size_t length,
              const std::function<void(std::string_view)>& send);
/// The same for each part, of up to `longest` bytes with its header.
void cut(std::string& bytes, PartHeader header, std::size_t longest, const std::function<void(std::string_view)>& send);

/// A message's place in the server's stream.
struct Mark {
  u64 sequence = 0;
  u64 time = 0;  // When the server stored it.
};

/// Puts parcels together from the messages of one stream on a server, among which any may be missing.
class Joiner {
 public:
  struct Whole {
    std::string_view bytes;  // They last until the next call, and no longer than its message.
    u64 roll_call;
  };

  /// `last` is the message before the first that it will be given.
  explicit Joiner(Mark last) : last_(last) {}

  /// Throws an Error for junk, and can go on afterwards.
  std::optional<Whole> take(std::string_view subject, std::string_view message, Mark mark);

  Mark last() const { return last_; }
  /// A new Joiner that began after this message would miss no parcel that this one has yet to give. If it has had
  /// all messages until `now`, by the server's clock, that leaves out the parcels that are stale by then.
  Mark settled(u64 now = 0) const;

 private:
  struct Unfinished {
    std::string bytes;
    u32 size;
    Mark before;  // The message before its first part.
    u64 time;     // Of its latest.
  };

  void drop_stale();

  Mark last_;
  std::map<std::pair<std::string, u64>, Unfinished> unfinished_;  // By subject and id.
  std::size_t held_bytes_ = 0;
  u64 tidied_at_ = 0;
  std::string joined_;
};

/// A host's name as one token of a subject: letters, digits, `-` and `_` as they are, and other bytes as `%XX`.
std::string subject_token(std::string_view host);

}  // namespace perdix::parcels
