#include "job/scanner.hpp"

#include <algorithm>

#include "text/scrolling.hpp"
#include "text/width.hpp"

namespace perdix::job {
namespace {

constexpr terminal::Size kAnySize{80, 24};

/// What an OSC that is a desktop notification says. `9;4;…` is a progress report.
std::optional<std::string> notification(std::string_view command) {
  const auto take = [&command](std::string_view start) {
    const bool found = command.starts_with(start);
    if (found) command.remove_prefix(start.size());
    return found;
  };
  if (take("9;")) {
    const std::size_t digits = command.find_first_not_of("0123456789");
    if (digits != 0 && digits != std::string_view::npos && command[digits] == ';') return std::nullopt;
    return std::string(command);
  }
  if (!take("777;notify;")) return std::nullopt;
  std::string words(command);
  if (const std::size_t title = words.find(';'); title != std::string::npos) words.replace(title, 1, ": ");
  return words;
}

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
  if (!words.empty() || !changed_) state_.call = text::keep_start(words, text::kMaxSequenceBytes);
  ++state_.calls;
  changed_ = true;
}

void Scanner::on_control(char control) {
  if (control == '\a') call({});
  Tracker::on_control(control);
}

void Scanner::on_string(char introducer, std::string_view utf8) {
  if (const auto words = introducer == ']' ? notification(utf8) : std::nullopt) call(*words);
  if (introducer != 'P' || !has_terminal_) return;
  // Requests for a setting and for a terminfo entry: there is none.
  if (utf8.starts_with("$q")) answers_ += "\x1bP0$r\x1b\\";
  if (utf8.starts_with("+q")) answers_ += "\x1bP0+r\x1b\\";
}

void Scanner::on_sequence(const text::ControlSequence& sequence) {
  Tracker::on_sequence(sequence);
  if (has_terminal_ && sequence.command != 'm') answer(sequence);
}

// Colours and the CSI u keyboard depend on terminals that have yet to attach, so queries for them get no answer, as
// from a terminal that lacks them.
void Scanner::answer(const text::ControlSequence& query) {
  const unsigned number = query.number(0);
  const auto is = [&query](char marker, std::string_view intermediates, char command) {
    return query.command == command && query.marker == marker && query.intermediates == intermediates;
  };
  const auto pair = [](auto first, auto second) { return std::to_string(first) + ";" + std::to_string(second); };
  if (is(0, "", 'n') && number == 5) {
    answers_ += "\x1b[0n";
  } else if ((is(0, "", 'n') || is('?', "", 'n')) && number == 6) {
    answers_ += (query.marker == '?' ? "\x1b[?" : "\x1b[") + pair(cursor().row + 1, cursor().column + 1) + "R";
  } else if (is(0, "", 'c') && number == 0) {
    answers_ += "\x1b[?62;22c";  // A VT220 with colours.
  } else if (is('>', "", 'c') && number == 0) {
    answers_ += "\x1b[>1;10;0c";
  } else if (is('>', "", 'q') && number == 0) {
    answers_ += "\x1bP>|perdix " PERDIX_VERSION "\x1b\\";
  } else if (is(0, "", 't') && number == 18) {
    answers_ += "\x1b[8;" + pair(size().rows, size().columns) + "t";
  } else if (is('?', "$", 'p')) {
    const std::optional<bool> on = modes().find(number);
    answers_ += "\x1b[?" + pair(number, on ? (*on ? 1 : 2) : 0) + "$y";
  }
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
  state_.modes = setting();
  state_.origin = screen.proven;
  return state_;
}

}  // namespace perdix::job
