#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cli/transcriber.hpp"

namespace perdix::cli {

/// Gives the text that a Transcriber does, but in large pieces, and many times faster where nothing is redrawn.
///
/// Lines of nothing but text and colours are gathered as bytes. In a long run of them, those that no cursor-up can
/// reach any more go straight out, and never become cells.
class BulkTranscriber {
 public:
  /// Takes the transcript in order, cut anywhere between characters.
  using Sink = std::function<void(std::string_view)>;

  explicit BulkTranscriber(Sink sink);

  void feed(const ring::Record& record);
  void set_columns(int columns);
  void break_line();
  void finish();

 private:
  void take_lines(std::string_view lines);
  /// Takes some of the plain lines at the start, and returns their size.
  std::size_t gather(std::string_view lines);
  void skip_ahead();
  void hand_over();

  Sink sink_;
  Transcriber exact_;
  std::string gathered_;  // Whole plain lines, which `exact_` has not had.
  std::size_t gathered_lines_ = 0;
  std::string unfinished_;
  int columns_ = 0;
  bool exact_is_in_line_ = true;  // It has the first line, for a byte-order mark, and the first after a break.
  bool exact_is_empty_ = false;
};

}  // namespace perdix::cli
