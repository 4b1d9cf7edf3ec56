#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "streams/stream.hpp"
#include "warps/report.hpp"
#include "warps/sites.hpp"

namespace perdix::warps {

/// Finds where each warp of a stream's newest launch last logged. It looks only at frames' headers, and keeps no text
/// for a warp: a second look at the launch's chunks finds the one record that each group shows.
///
/// The newest launch is the one that began to log last, or of launches that log side by side, the one with the highest
/// number. A graph's launches keep their numbers, so one begins anew when a warp comes back to its first line.
class Survey {
 public:
  static constexpr std::size_t kMaxEntries = 1'000'000;

  /// With `only`, launches with other numbers are passed over.
  explicit Survey(std::optional<u32> only = std::nullopt, std::size_t max_entries = kMaxEntries)
      : only_(only), max_entries_(max_entries) {}

  /// First, all of the stream's events. Throws an Error for frames that no writer makes.
  void take(const streams::Event& event);

  /// What is missing from the stream, by reason.
  const std::map<std::string, streams::Gap>& gaps() const { return gaps_; }
  /// Where the second look starts. Nothing if no kernel has logged. Throws if the launch was too irregular to follow.
  std::optional<streams::Position> start() const;

  /// Second, the events from there. False once it has had all that `take` had.
  bool review(const streams::Event& event);

  Report report() const;

 private:
  struct Origin {
    Launch launch;
    Warp warp;
  };

  struct Followed {
    Launch launch;
    streams::Position start;
    Spot first_spot;
    // Frames are counted.
    u64 began = 0;
    u64 latest = 0;
    std::optional<WarpMap> warps = WarpMap();  // Nothing once it has had to make room.
  };

  struct Shown {
    std::string frame;
    u64 order = 0;
  };

  /// Nothing unless a kernel of the user's wrote the frame's records, in a launch that is asked for.
  std::optional<Origin> origin_of(const records::Frame& frame) const;
  void take(const records::Frame& frame, streams::Position chunk);
  void note(const streams::Gap& gap);
  Followed& follow(const Launch& launch, streams::Position chunk, Spot spot);
  void forget_warps(Followed& followed);
  std::optional<LastRecord> last_record(Spot spot) const;

  std::optional<u32> only_;
  std::size_t max_entries_;
  Sites sites_;
  std::list<Followed> launches_;  // The one that logged last comes first.
  const Followed* newest_ = nullptr;
  std::size_t entries_ = 0;
  u64 frames_ = 0;
  u64 end_chunk_ = 0;
  std::map<std::string, streams::Gap> gaps_;
  std::map<Spot, Shown> shown_;
};

}  // namespace perdix::warps
