#pragma once

#include <optional>
#include <string>

#include "client/consumer.hpp"
#include "output/spool.hpp"
#include "output/transcript.hpp"
#include "text/regex.hpp"

namespace perdix::output {

/// Searches one stream's transcript and screen as they grow, for the first match.
class LiveSearch final : public client::Consumer {
 public:
  struct Options {
    bool whole_lines = false;
    bool starts_later = false;  // What comes before `start` only sets the scene.
  };

  LiveSearch(text::Regex regex, Options options) : regex_(std::move(regex)), options_(options) {}

  /// Only text that is drawn from here on counts.
  void start_here();
  const std::optional<std::string>& found() const { return found_; }
  /// Also looks at the lines that may still change, which is all that the screen shows.
  void look_at_drafts();

  void add(std::size_t stream, const streams::Info& info) override;
  void record(std::size_t /*stream*/, const records::Record& record) override { transcript_.feed(record); }
  void checkpoint(std::size_t /*stream*/, const streams::Checkpoint& checkpoint) override {
    transcript_.checkpoint(checkpoint);
  }
  void gap(std::size_t stream, const streams::Gap& gap) override;
  void end(std::size_t /*stream*/, const streams::Ending& /*ending*/) override { transcript_.finish(); }

 private:
  void look(const Spool& before, const terminal::Written& line);
  void look_at_news(const terminal::Written& line);
  void settle(const Transcript::Settled& settled);

  text::Regex regex_;
  Options options_;
  bool has_started_ = !options_.starts_later;
  bool is_at_gap_ = false;
  std::string title_;
  std::optional<std::string> found_;
  Spool long_line_;  // The pieces so far of a line that goes on.
  std::string text_;
  Transcript transcript_{[this](const Transcript::Settled& line) { settle(line); }};
};

}  // namespace perdix::output
