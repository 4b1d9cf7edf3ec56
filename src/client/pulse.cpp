#include "client/pulse.hpp"

#include <algorithm>

#include "history/owner.hpp"

namespace perdix::client {
namespace {

// Clocks can differ by minutes, so a beat that only looks old gets the time for two more.
constexpr std::chrono::seconds kTimeForProof = 2 * history::kBeatInterval + std::chrono::seconds(2);
constexpr std::chrono::hours kLargestSkew{24};

}  // namespace

void Pulse::listen(std::optional<detail::u64> beat, detail::u64 written, os::Clock::time_point now,
                   detail::u64 wall_time) {
  // A listing can miss the token while it is being renamed.
  const detail::u64 heard = beat.value_or(std::max(written, heard_.value_or(0)));
  if (heard_ == heard) {
    // While this process or the file server stood still, the host had no chance to be heard.
    unchanged_for_ += std::min<std::chrono::nanoseconds>(now - listened_at_.value_or(now), history::kBeatInterval);
  } else if (heard_ && heard > *heard_) {
    note_life();
  } else {
    unchanged_for_ = {};
    age_.emplace();
  }
  if (age_) age_ = std::chrono::nanoseconds(wall_time - std::min(wall_time, heard));
  heard_ = heard;
  listened_at_ = now;
}

void Pulse::note_life() {
  unchanged_for_ = {};
  age_.reset();
}

std::optional<detail::u64> Pulse::silent_since() const {
  return std::max(unchanged_for_, age_.value_or(unchanged_for_)) >= history::kSilentAfter ? heard_ : std::nullopt;
}

bool Pulse::is_gone() const {
  return unchanged_for_ >= kGoneAfter || age_ >= kLargestSkew ||
         (age_ >= kGoneAfter && unchanged_for_ >= kTimeForProof);
}

}  // namespace perdix::client
