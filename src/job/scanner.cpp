#include "job/scanner.hpp"

#include <algorithm>

#include "job/yank.hpp"
#include "text/scrolling.hpp"

namespace perdix::job {
namespace {

constexpr terminal::Size kAnySize{80, 24};

}  // namespace

Scanner::Scanner(std::optional<terminal::Size> size)
    : Tracker(size.value_or(kAnySize)), has_terminal_(size.has_value()), changed_(has_terminal_) {}

void Scanner::feed(std::string_view bytes) {
  state_.at += bytes.size();
  if (parser_.is_idle()) bytes.remove_prefix(text::scrolled_away(bytes, size().rows));
  parser_.feed(bytes, *this);
}

void Scanner::resize(terminal::Size size) {
  Tracker::resize(size);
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

void Scanner::on_control(char control) {
  if (control == '\a') call({});
  Tracker::on_control(control);
}

void Scanner::on_string(char introducer, std::string_view utf8) {
  if (const auto words = introducer == ']' ? notifications_.take(utf8) : std::nullopt) call(*words);
  if (!has_terminal_) return;
  answers_.on_string(introducer, utf8, parser_.string_ended_at_bell());
  if (introducer == ']' && yanks_.size() < text::kMaxYankBytes) yanks_ += yank_escape(utf8);
}

void Scanner::on_sequence(const text::ControlSequence& sequence) {
  const bool is_private = sequence.marker == '?';
  const bool had_focus_events = is_private && modes().has(text::Modes::kFocusEvents);
  Tracker::on_sequence(sequence);
  if (!has_terminal_ || (sequence.command == 'm' && !is_private)) return;
  asks_for_focus_ |= is_private && !had_focus_events && modes().has(text::Modes::kFocusEvents);
  answers_.on_sequence(sequence, modes(), size(), {cursor().column, cursor().row});
}

void Scanner::on_cleared() { origin() = {last_start_, last_start_, 0}; }

void Scanner::on_scrolled() {
  int& scrolled = origin().scrolled_rows;
  scrolled = std::min(scrolled + 1, size().rows);
}

bool Scanner::wants_checkpoint() const {
  if (changed_ || !has_terminal_) return changed_;
  const detail::u64 written = state_.at - last_checkpoint_;
  return on_alternate_screen() != was_alternate_ || written >= (can_start_replay() ? 1 : 2) * streams::kCheckpointBytes;
}

streams::Checkpoint Scanner::take_checkpoint() {
  changed_ = false;
  if (!has_terminal_) return state_;
  last_checkpoint_ = state_.at;
  was_alternate_ = on_alternate_screen();
  Origin& screen = origin();
  if (screen.scrolled_rows >= size().rows) screen.proven = screen.candidate;
  if (can_start_replay()) {
    last_start_ = state_.at;
    if (screen.proven == screen.candidate) screen = {screen.proven, state_.at, 0};
  }
  state_.columns = size().columns;
  state_.rows = size().rows;
  state_.modes = setting() + parser_.string_to_skip();
  state_.origin = screen.proven;
  return state_;
}

}  // namespace perdix::job
