#include "job/passthrough.hpp"

#include <utility>

#include "job/notifications.hpp"
#include "job/yank.hpp"
#include "terminal/links.hpp"

namespace perdix::job {
namespace {

constexpr std::string_view kDrawingSequences = "@ABCDEFGHIJKLMPSTXZ`abdefgmrsu";
constexpr std::string_view kDrawingEscapes = "78DEHMc";
constexpr std::string_view kControls = "\a\b\t\n\v\f\r\x0e\x0f";

}  // namespace

void Passthrough::feed(std::string_view bytes, std::string& out) {
  out_ = &out;
  const std::string_view rest = defer(bytes);
  out += bytes.substr(0, bytes.size() - rest.size());
  parser().feed(rest, *this);
}

void Passthrough::show_modes(const text::Modes& modes) {
  shown_.append_change(modes, text::Modes::Scope::all, *out_);
  shown_ = modes;
}

void Passthrough::report_focus(std::string& out) {
  out_ = &out;
  if (!std::exchange(reports_focus_, true)) show_modes(modes().for_viewer(true));
}

void Passthrough::leave(std::string& out) {
  out_ = &out;
  catch_up();
  parser().finish(*this);
  if (in_link_) out += "\x1b]8;;\x1b\\";
  if (synchronizing_) out += "\x1b[?2026l";
  show_modes(modes().for_viewer(false));
  if (modes().other_keys_level() == 0 && shown_.other_keys_level() != 0) out += "\x1b[>4;0m";
  out += undoing();
  Screen::on_sequence({.marker = '?', .parameters = "1049", .command = 'l'});  // For where that leaves the cursor.
  if (cursor().column != 0) out += "\r\n";
  *this = Passthrough(size(), may_type_);
}

void Passthrough::resume(std::string_view setting, std::string& out) {
  Screen wanted(size());
  wanted.feed(setting);
  std::string change;
  modes().append_change(wanted.modes(), text::Modes::Scope::all, change);
  text::EscapeParser unfinished = std::exchange(parser(), {});  // It may be in the middle of an escape.
  feed(change, out);
  parser() = std::move(unfinished);
}

void Passthrough::on_text(std::string_view utf8) {
  Screen::on_text(utf8);
  *out_ += utf8;
}

void Passthrough::on_control(char control) {
  Screen::on_control(control);
  if (control == '\n' || control == '\r' || kControls.find(control) != std::string_view::npos) *out_ += control;
}

/// The holder counts rows from where the job began, and tells a job that asks. Such a job goes on to address rows, so
/// the terminal is scrolled until they agree.
void Passthrough::align() {
  if (on_alternate_screen() || std::exchange(aligned_, true)) return;
  const int below = size().rows - 1 - cursor().row;
  if (below > 0) out_->append(below, '\n').append("\x1b[" + std::to_string(below) + "A");
}

void Passthrough::on_sequence(const text::ControlSequence& sequence) {
  const bool draws = sequence.standard() && kDrawingSequences.find(sequence.command) != std::string_view::npos;
  const bool synchronizes = sequence.marker == '?' && sequence.intermediates.empty() && sequence.count() == 1 &&
                            sequence.number(0) == text::Modes::kSynchronizedOutput &&
                            (sequence.command == 'h' || sequence.command == 'l');
  if (synchronizes) synchronizing_ = sequence.command == 'h';
  if (draws || synchronizes) {
    Screen::on_sequence(sequence);
    out_->append(synchronizes ? "\x1b[?" : "\x1b[").append(sequence.parameters).push_back(sequence.command);
    return;
  }
  if (sequence.command == 'n' && sequence.number(0) == 6) align();
  Screen::on_sequence(sequence);
  if (sequence.intermediates == "!" && sequence.command == 'p') *out_ += "\x1b[!p";
  show_modes(modes().for_viewer(reports_focus_));
}

void Passthrough::on_escape(std::string_view intermediates, char command) {
  Screen::on_escape(intermediates, command);
  const bool is_keypad = command == '=' || command == '>';
  const bool passes = intermediates.empty() ? is_keypad || kDrawingEscapes.find(command) != std::string_view::npos
                                            : intermediates == "(" || intermediates == ")";
  if (!passes) return;
  out_->append("\x1b").append(intermediates).push_back(command);
  shown_.apply_escape(intermediates, command);
  if (command == 'c') show_modes(modes().for_viewer(reports_focus_));
}

void Passthrough::on_string(char introducer, std::string_view utf8) {
  if (introducer != ']') return;
  if (may_type_) *out_ += yank_escape(utf8);
  if (utf8.starts_with(terminal::Links::kCommand)) {
    in_link_ = terminal::Links::opens(utf8.substr(terminal::Links::kCommand.size()));
    out_->append("\x1b]").append(in_link_ ? utf8 : "8;;").append("\x1b\\");
  } else if (const std::optional<std::string> notification = Notifications::for_terminal(utf8)) {
    out_->append("\x1b]").append(*notification).append("\x1b\\");
  }
}

}  // namespace perdix::job
