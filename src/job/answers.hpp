#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "job/palette.hpp"
#include "terminal/canvas.hpp"
#include "text/modes.hpp"

namespace perdix::job {

/// What a terminal would type in reply to a job's queries, in their order. An answer about colours waits until they are
/// supplied, and the answers after it wait too: programs take a later answer to mean that the earlier will never come.
class Answers {
 public:
  /// `cursor` is as a terminal reports it: under the top margin in origin mode.
  void on_sequence(const text::ControlSequence& query, const text::Modes& modes, terminal::Size size,
                   terminal::Point cursor);
  void on_string(char introducer, std::string_view query, bool ended_at_bell);

  /// The answers that need wait no longer.
  std::string take() { return std::exchange(ready_, {}); }

  bool waits_for_colours() const { return !waiting_.empty(); }
  /// Whether the job has shown any interest in them.
  bool cares_for_colours() const { return has_asked_ || follows_theme_; }
  /// The names of the colours that are waited for, which always include the foreground and the background.
  std::vector<std::string> ask_for_colours();
  /// Answers the queries from before the last `ask_for_colours`, and tells a job that follows the theme of a change.
  void supply(const Palette& palette);

 private:
  struct Waiting {
    std::string name;   // Of a colour. Empty for whether the theme is dark.
    std::string after;  // The terminator, and the answers to the queries that followed.
  };

  void add(std::string_view answer);
  void wait_for(std::string name, std::string_view terminator);
  void on_colour_query(std::string_view query, std::string_view terminator);

  std::string ready_;
  std::deque<Waiting> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::size_t asked_ = 0;  // Of `waiting_`.
  bool has_asked_ = false;
  bool follows_theme_ = false;
  std::optional<bool> is_dark_;  // As last supplied.
};

}  // namespace perdix::job
