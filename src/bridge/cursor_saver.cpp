#include "bridge/cursor_saver.hpp"

#include <algorithm>

#include "bridge/retry_loop.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

constexpr std::chrono::seconds kSaveInterval{1};
// Where saving is slow, it takes no more than this share of the time.
constexpr int kTimesAsLongAsASave = 10;

}  // namespace

cursors::State& CursorSaver::change() {
  if (std::exchange(is_saved_, false)) due_ = std::max(due_, os::Clock::now() + kSaveInterval);
  return state_;
}

os::Timeout CursorSaver::tick() {
  if (is_saved_) return std::nullopt;
  const os::Clock::time_point now = os::Clock::now();
  if (now < due_) return due_ - now;
  try {
    save();
    has_failed_ = false;
  } catch (const os::SystemError& error) {
    if (!std::exchange(has_failed_, true)) {
      say("the cursor " + streams::quoted(name_) + " falls behind until it can be saved: " + error.what());
    }
  }
  const os::Clock::time_point end = os::Clock::now();
  due_ = end + std::max<os::Clock::duration>(kSaveInterval, (end - now) * kTimesAsLongAsASave);
  return is_saved_ ? os::Timeout() : due_ - end;
}

void CursorSaver::save() {
  if (!is_saved_) file_.save(state_);
  is_saved_ = true;
}

}  // namespace perdix::bridge
