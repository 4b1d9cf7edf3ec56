#include "job/scanner.hpp"

#include <algorithm>

#include "job/yank.hpp"

namespace perdix::job {

Scanner::Scanner(std::optional<terminal::Size> size)
    : Screen(size.value_or(kSmallest)), has_terminal_(size.has_value()), changed_(has_terminal_) {}

void Scanner::feed(std::string_view bytes) {
  state_.at += bytes.size();
  parser().feed(has_terminal_ ? defer(bytes) : bytes, *this);
  if (state_.at - last_checkpoint_ >= streams::kCheckpointBytes) catch_up();
}

void Scanner::resize(terminal::Size size) {
  Screen::resize(size);
  changed_ = true;
}

void Scanner::note_send() {
  state_.sent = state_.at;
  changed_ = true;
}

void Scanner::note_exit(int status) {
  state_.exit = status;
  changed_ = true;
}

void Scanner::call(std::string_view words) {
  // A bell that follows a notification at once belongs to it.
  if (!words.empty() || !changed_) state_.call = words;
  ++state_.calls;
  changed_ = true;
}

void Scanner::on_text(std::string_view utf8) {
  if (has_terminal_) Screen::on_text(utf8);
}

void Scanner::on_control(char control) {
  if (control == '\a') call({});
  if (has_terminal_) Screen::on_control(control);
}

void Scanner::on_string(char introducer, std::string_view utf8) {
  if (const auto words = introducer == ']' ? notifications_.take(utf8) : std::nullopt) call(*words);
  if (!has_terminal_) return;
  answers_.on_string(introducer, utf8, parser().string_ended_at_bell());
  if (introducer == ']' && yanks_.size() < text::kMaxYankBytes) yanks_ += yank_escape(utf8);
}

void Scanner::on_sequence(const text::ControlSequence& sequence) {
  const bool is_private = sequence.marker == '?';
  const bool had_focus_events = is_private && modes().has(text::Modes::kFocusEvents);
  Screen::on_sequence(sequence);
  if (!has_terminal_ || (sequence.command == 'm' && !is_private)) return;
  asks_for_focus_ |= is_private && !had_focus_events && modes().has(text::Modes::kFocusEvents);
  answers_.on_sequence(sequence, modes(), size(), reported_cursor());
}

bool Scanner::wants_checkpoint() const {
  if (changed_ || !has_terminal_) return changed_;
  const detail::u64 written = state_.at - last_checkpoint_;
  return on_alternate_screen() != was_alternate_ || written >= (can_start_replay() ? 1 : 2) * streams::kCheckpointBytes;
}

streams::Checkpoint Scanner::take_checkpoint() {
  changed_ = false;
  if (!has_terminal_) return state_;
  catch_up();
  last_checkpoint_ = state_.at;
  was_alternate_ = on_alternate_screen();
  if (can_start_replay()) grid().set_epoch(state_.at);
  state_.columns = size().columns;
  state_.rows = size().rows;
  state_.modes = setting() + parser().string_to_skip();
  state_.origin = grid().oldest_origin();
  return state_;
}

}  // namespace perdix::job
