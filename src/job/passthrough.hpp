#pragma once

#include <string>

#include "terminal/screen.hpp"

namespace perdix::job {

/// Passes a job's live output on to a terminal that it shares with the user's shell. What draws goes through, and so do
/// modes, links and notifications. Queries, which the holder has answered, and titles do not.
class Passthrough : private terminal::Screen {
 public:
  /// Writes to the clipboard pass only for a viewer that `may_type`.
  explicit Passthrough(terminal::Size size, bool may_type = false) : Screen(size), may_type_(may_type) {}

  using Screen::modes;
  using Screen::resize;

  void feed(std::string_view bytes, std::string& out);

  /// Turns on the terminal's focus events, until `leave`. The job's own requests for them never pass.
  void report_focus(std::string& out);
  bool reports_focus() const { return reports_focus_; }

  /// Puts the terminal's modes back and starts a new line, as for a shell's prompt. It then goes on as a new relay.
  void leave(std::string& out);
  /// After output has been left out: takes up a checkpoint's modes, and leaves the cursor where it is.
  void resume(std::string_view setting, std::string& out);

 private:
  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_escape(std::string_view intermediates, char command) override;
  void on_string(char introducer, std::string_view utf8) override;
  bool wants_yanks() const override { return may_type_; }

  void align();
  void show_modes(const text::Modes& modes);

  std::string* out_ = nullptr;
  bool may_type_;
  text::Modes shown_;  // The terminal's own.
  bool reports_focus_ = false;
  bool aligned_ = false;
  bool in_link_ = false;
  bool synchronizing_ = false;
};

}  // namespace perdix::job
