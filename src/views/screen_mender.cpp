#include "views/screen_mender.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

constexpr detail::u64 kLongestReplay = detail::u64{64} << 20;
constexpr auto kSlice = 2ms;

// After a gap it waits this long, and longer for a costly replay, so that bursts cannot keep it replaying.
constexpr auto kCalmTime = 100ms;
constexpr int kRestForEachReplay = 4;

}  // namespace

bool ScreenMender::is_wanted() const {
  return live_.screen().has_begun() && !live_.screen().is_exact() && tried_ != cause();
}

bool ScreenMender::is_behind() const {
  return replay_ && (!replay_->screen().has_begun() || replay_->next_chunk() < live_.next_chunk());
}

os::Timeout ScreenMender::timeout() const {
  if (is_behind()) return has_more_ ? os::Timeout(0ms) : replay_->timeout();
  if (replay_ || !is_wanted() || !live_.is_caught_up()) return std::nullopt;
  return calm_at_ - os::Clock::now();
}

bool ScreenMender::work() {
  const auto now = os::Clock::now();
  const bool has_new_gap = std::exchange(gaps_, live_.gaps()) != live_.gaps();
  if (has_new_gap) calm_at_ = now + kCalmTime + (spent_ * kRestForEachReplay);
  if (replay_ && (has_new_gap || live_.screen().is_exact())) {
    replay_.reset();
    tried_.reset();
  }
  if (replay_) advance();
  if (replay_ || !is_wanted() || !live_.is_caught_up() || (now < calm_at_ && !live_.is_done())) return false;

  tried_ = cause();
  spent_ = {};
  const terminal::JobScreen& screen = live_.screen();
  if (screen.position() - screen.origin() <= kLongestReplay)
    replay_.emplace(job_, live_.location(), ScreenReader::Reach::whole);
  return std::exchange(asked_, cause()) != cause();
}

// It never reads past the live reader, so that the two meet between the same two chunks.
void ScreenMender::advance() {
  const auto began = os::Clock::now();
  has_more_ = true;
  while (is_behind() && has_more_ && os::Clock::now() - began < kSlice) has_more_ = replay_->step();
  spent_ += os::Clock::now() - began;
  const bool has_met = !is_behind() && replay_->next_chunk() == live_.next_chunk();
  if (has_met) live_.adopt_screen(*replay_);
  if (has_met || replay_->is_done()) replay_.reset();
}

}  // namespace perdix::views
