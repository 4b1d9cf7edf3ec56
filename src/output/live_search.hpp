#pragma once

#include <optional>
#include <string>

#include "client/consumer.hpp"
#include "output/spool.hpp"
#include "output/transcript.hpp"
#include "text/regex.hpp"

namespace perdix::output {

/// Searches one stream's transcript as it grows, for the first match.
class LiveSearch final : public client::Consumer {
 public:
  explicit LiveSearch(text::Regex regex) : regex_(std::move(regex)) {}

  const std::optional<std::string>& found() const { return found_; }
  /// Also looks at the lines that may still change, the unfinished one among them.
  void look_at_drafts();

  void add(std::size_t stream, const streams::Info& info) override;
  void record(std::size_t /*stream*/, const records::Record& record) override { transcript_.feed(record); }
  void checkpoint(std::size_t /*stream*/, const streams::Checkpoint& checkpoint) override {
    transcript_.set_columns(checkpoint.columns);
  }
  void gap(std::size_t stream, const streams::Gap& gap) override;
  void end(std::size_t /*stream*/, const streams::Ending& /*ending*/) override { transcript_.finish(); }

 private:
  void look(const Spool& before, std::string_view text, bool continues);
  void settle(const text::Page::Settled& line);

  text::Regex regex_;
  std::string title_;
  std::optional<std::string> found_;
  Spool long_line_;  // The pieces so far of a line that goes on.
  Transcript transcript_{[this](const text::Page::Settled& line) { settle(line); }};
};

}  // namespace perdix::output
