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

void JobKeyboard::follow(const text::Modes& modes, const std::function<bool()>& has_focus) {
  csi_u_modes_.reset();
  if (modes.wants_csi_u()) csi_u_modes_ = modes;
  if (!remote_ || !reports_focus_) return;
  const bool focus = has_focus();
  if (std::exchange(told_focus_, focus) != focus) remote_->post(protocol::Focus{focus});
}

bool JobKeyboard::receive(const Sinks& sinks) {
  while (const std::optional<protocol::Message> message = remote_ ? remote_->poll() : std::nullopt) {
    if (const auto* echo = std::get_if<protocol::Echo>(&*message); echo != nullptr && sinks.echo) sinks.echo(*echo);
    if (const auto* yank = std::get_if<protocol::Yank>(&*message); yank != nullptr && sinks.yank)
      sinks.yank(yank->bytes);
    if (const auto* question = std::get_if<protocol::AskColours>(&*message)) sinks.query(colours_.ask(*question));
    if (const auto* wanted = std::get_if<protocol::WantsFocus>(&*message)) {
      reports_focus_ = wanted->on;
      told_focus_.reset();
    }
    if (!remote_->has_buffered()) return true;
  }
  return false;
}

os::Timeout JobKeyboard::timeout() const {
  const auto timeout = reader_.timeout();
  return timeout ? os::Timeout(typed_at_ + *timeout - os::Clock::now()) : std::nullopt;
}

bool JobKeyboard::take(const output::Tty::Input& input) {
  if (input.resized) send_size();
  std::string keys;
  bool leaves = false;
  was_used_ = false;
  const terminal::KeyReader::Sink sink = [&](const terminal::KeyReader::Typed& typed) {
    if (typed.is_report) {
      if (const auto colours = colours_.take(typed.bytes); colours && remote_) remote_->post(*colours);
      return;
    }
    was_used_ = true;
    const bool is_idle_key = !remote_ && (typed.key == Key{'q'} || typed.key == Key{'c', Key::ctrl});
    leaves = leaves || (!typed.pasted && (typed.key == detach_key_ || is_idle_key));
    if (leaves) return;
    // A terminal that lacks CSI u has been asked for modifyOtherKeys in its place.
    const bool translates =
        csi_u_modes_ && typed.key && !typed.pasted && typed.bytes.starts_with("\x1b[27;") && typed.bytes.ends_with('~');
    keys += translates ? terminal::encode_key(*typed.key, *csi_u_modes_) : std::string(typed.bytes);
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
