#pragma once

#include <optional>
#include <string>

#include "output/line_search.hpp"
#include "output/spool.hpp"
#include "output/transcript.hpp"
#include "streams/stream.hpp"

namespace perdix::output {

/// Finds the first line of one stream's transcript that matches, and when it was written. After that it does no work.
class FirstMatch {
 public:
  struct Found {
    Spool line;  // As `grep` prints it, with its context.
    terminal::Stamp stamp;
  };

  /// `title` is safe to show.
  FirstMatch(const text::Regex& regex, std::string title, LineSearch::Options options);

  void record(const records::Record& record);
  void checkpoint(const streams::Checkpoint& checkpoint);
  /// Complains of it, unless it lies after the match and its context.
  void gap(const streams::Gap& gap);
  /// Searches the lines that are still held.
  void finish();

  std::optional<Found>& found() { return found_; }

 private:
  void settle(const Transcript::Settled& line);

  std::string title_;
  std::optional<Found> found_;
  std::optional<terminal::Stamp> stamp_;  // Of the match, while the lines after it are awaited.
  Spool printed_;
  LineSearch search_;
  Transcript transcript_{[this](const Transcript::Settled& line) { settle(line); }};
};

}  // namespace perdix::output
