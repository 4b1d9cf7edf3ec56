#pragma once

#include <map>
#include <optional>
#include <set>

#include "history/chunk.hpp"

namespace perdix::history {

constexpr u64 kSmallestCap = u64{1} << 20;
constexpr u64 kNoCap = ~u64{0};
constexpr u64 kSegmentBytes = u64{32} << 20;

/// Decides what history gives up to keep to its cap. It does no I/O, and each call takes logarithmic time.
class Retention {
 public:
  /// What one log takes on disk.
  struct Holding {
    u64 bytes = 0;
    u64 segment_bytes = 0;        // The part that expiry can free.
    std::optional<u64> ended_at;  // Nothing while its producer lives.
    bool is_giving_way = false;   // It has lost its head, and more than quiet streams is left.
    bool is_needed = false;       // It stays even once its segments have all gone.

    bool operator==(const Holding&) const = default;
  };

  struct Choice {
    u64 producer;
    bool is_whole;  // Its segments have all gone, and now the rest does. Otherwise a segment gives way.
  };

  explicit Retention(u64 cap) : cap_(cap) {}

  u64 cap() const { return cap_; }
  u64 bytes() const { return bytes_; }
  /// Small enough that a log's fair share of the cap is several segments.
  u64 segment_bytes() const;
  /// How many of a log's ended streams are remembered after all their chunks have expired.
  std::size_t max_spent_streams() const;
  /// How much of a log its quiet streams may keep while the others give way.
  u64 room_for_quiet(u64 producer) const;

  /// A holding of no bytes takes the log out.
  void update(u64 producer, const Holding& holding);
  /// Nothing if no more need go, or can.
  std::optional<Choice> choose() const;

 private:
  struct Group {
    std::set<std::pair<u64, u64>> by_age;
    u64 bytes = 0;
  };

  Group* group_of(const Holding& holding);
  void enter(u64 producer, const Holding& holding);
  void leave(u64 producer, const Holding& holding);

  u64 cap_;
  u64 bytes_ = 0;
  u64 live_ = 0;
  std::map<u64, Holding> holdings_;
  std::set<std::pair<u64, u64>> by_size_;
  // Ended logs.
  Group small_;
  Group large_;
  Group spent_;
  Group needed_;
};

}  // namespace perdix::history
