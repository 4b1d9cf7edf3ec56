#include "bridge/cursor_saver.hpp"

#include <algorithm>

#include "bridge/retry_loop.hpp"

namespace perdix::bridge {

cursors::State& CursorSaver::change() {
  if (std::exchange(is_saved_, false)) due_ = std::max(due_, cursors::File::next_save());
  return state_;
}

os::Timeout CursorSaver::tick() {
  if (is_saved_) return std::nullopt;
  const os::Clock::time_point now = os::Clock::now();
  if (now < due_) return due_ - now;
  is_saved_ = file_.try_save(state_, say);
  due_ = cursors::File::next_save(now);
  return is_saved_ ? os::Timeout() : due_ - os::Clock::now();
}

void CursorSaver::save() {
  if (!is_saved_) file_.save(state_);
  is_saved_ = true;
}

}  // namespace perdix::bridge
