#include "bridge/pace.hpp"

#include <algorithm>

namespace perdix::bridge {
namespace {

constexpr std::chrono::seconds kRoundTime{2};
constexpr double kMaxWindowBytes = 16 << 20;  // A quarter of what a server holds for a client by default.
constexpr double kMaxGrowth = 4;
constexpr std::chrono::seconds kMaxSilence{80};
constexpr std::chrono::minutes kTimeToRecover{1};

}  // namespace

Window::Window(std::size_t min_bytes, os::Clock::duration round_trip)
    : min_bytes_(min_bytes), bytes_(min_bytes), target_(kRoundTime + round_trip) {}

void Window::note_round(std::size_t bytes, os::Clock::duration time) {
  const double growth = std::chrono::duration<double>(target_) / std::max<os::Clock::duration>(time, target_ / 1000);
  const auto fitting =
      static_cast<std::size_t>(std::min(static_cast<double>(bytes) * std::min(growth, kMaxGrowth), kMaxWindowBytes));
  // A round that was quick because it was small says nothing against a larger one.
  bytes_ = std::max(fitting, time <= target_ ? bytes_ : min_bytes_);
}

void SilenceLimit::note_silence(os::Clock::time_point now) {
  limit_ = std::min(2 * limit_, kMaxSilence);
  needed_at_ = now;
}

void SilenceLimit::note_pause(os::Clock::duration pause, os::Clock::time_point now) {
  if (pause > os::Clock::duration(limit_) / 4) needed_at_ = now;
  if (now - needed_at_ < kTimeToRecover) return;
  limit_ = std::max(limit_ / 2, kMin);
  needed_at_ = now;
}

}  // namespace perdix::bridge
