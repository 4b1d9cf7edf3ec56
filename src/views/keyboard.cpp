#include "views/keyboard.hpp"

namespace perdix::views {

using terminal::Key;

JobKeyboard::JobKeyboard(const streams::Info& job, bool read_only) {
  if (!read_only && !job.ending && !job.definition.imported)
    remote_.emplace(protocol::Instance::from_environment(), job.key);
  send_size();
}

void JobKeyboard::send_size() {
  const std::optional<terminal::Size> size = output::screen_size();
  if (remote_ && size && size->columns > 0 && size->rows > 0) {
    remote_->post(protocol::Resize{size->columns, size->rows});
  }
}

void JobKeyboard::ask_for_repaint() {
  if (remote_) remote_->post(protocol::Repaint{});
}

os::Timeout JobKeyboard::timeout() const {
  const auto timeout = reader_.timeout();
  return timeout ? os::Timeout(typed_at_ + *timeout - os::Clock::now()) : std::nullopt;
}

bool JobKeyboard::take(const output::Tty::Input& input) {
  if (input.resized) send_size();
  std::string keys;
  bool leaves = false;
  const terminal::KeyReader::Sink sink = [&](const terminal::KeyReader::Typed& typed) {
    const bool is_idle_key = !remote_ && (typed.key == Key{'q'} || typed.key == Key{'c', Key::ctrl});
    leaves = leaves || (!typed.pasted && (typed.key == detach_key_ || is_idle_key));
    if (!leaves) keys += typed.bytes;
  };
  if (!input.typed.empty()) {
    typed_at_ = os::Clock::now();
    reader_.feed(input.typed, sink);
  } else if (const os::Timeout left = timeout(); left && left->count() <= 0) {
    reader_.give_up(sink);
  }
  if (remote_ && !keys.empty()) remote_->post(protocol::Keys{keys});
  if (remote_) remote_->flush();
  return !leaves;
}

}  // namespace perdix::views
