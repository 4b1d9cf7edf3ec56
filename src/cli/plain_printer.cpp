// Each stream's page holds lines back for a cursor-up. So that streams still merge by time, a line that has settled
// waits here for the earlier lines of the others.
#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <vector>

#include "cli/output.hpp"
#include "cli/printer.hpp"
#include "cli/transcriber.hpp"
#include "os/clock.hpp"
#include "terminal/label.hpp"

namespace perdix::cli {
namespace {

using detail::u64;

constexpr std::size_t kMostWaitingBytes = std::size_t{16} << 20;
constexpr std::size_t kBytesForEachWaiting = 96;
constexpr u64 kNoTurn = std::numeric_limits<u64>::max();

class PlainPrinter final : public Printer {
 public:
  explicit PlainPrinter(bool joins_runs) : joins_runs_(joins_runs) {}

  void add(const streams::Info& info) override {
    if (streams_.empty()) first_name_ = info.definition.name;
    if (!streams_.empty() && (!joins_runs_ || info.definition.name != first_name_)) {
      end_long_line();
      merging_ = true;
    }
    streams_.push_back({info.title(), terminal::Name(info.title())});
    if (info.checkpoint) streams_.back().columns = info.checkpoint->columns;
    name_columns_ = std::max(name_columns_, std::min(streams_.back().name.columns(), terminal::kMaxNamePadding));
  }

  void skip_transcript(std::size_t stream, u64 lines) override { streams_[stream].lines_to_skip = lines; }

  void record(std::size_t stream, const ring::Record& record) override {
    std::unique_ptr<Transcriber>& live = streams_[stream].live;
    if (!live) {
      live = std::make_unique<Transcriber>([this, stream](const text::Page::Settled& line) { take(stream, line); });
      live->builder.set_columns(streams_[stream].columns);
    }
    change(stream, [&] { live->feed(record); });
    if (waiting_bytes_ > kMostWaitingBytes) stop_waiting();
  }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    streams_[stream].columns = checkpoint.columns;
    if (const auto& live = streams_[stream].live) live->builder.set_columns(checkpoint.columns);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    // Neither the line nor the cursor's row can be trusted across a gap.
    if (const auto& live = streams_[stream].live) change(stream, [&] { live->builder.break_line(); });
    if (streams_[stream].lines_to_skip == 0) note(stream, describe(gap));
  }

  void end(std::size_t stream, const streams::Ending& ending) override {
    end_stream(stream);
    if (!ending.reason.empty()) note(stream, describe(ending));
  }

  os::Timeout idle() override {
    const os::Clock::time_point now = os::Clock::now();
    settle_each([&](text::Page& page) { page.settle_rested(now); });
    os::Timeout timeout;
    u64 first_ordinary = kNoTurn;
    for (const auto& [turn, stream] : holders_) {
      const text::Page::Oldest oldest = *streams_[stream].live->page.oldest();
      if (!oldest.revisited) first_ordinary = std::min(first_ordinary, turn);
      if (!oldest.due) continue;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(*oldest.due - now);
      if (!timeout || left < *timeout) timeout = left;
    }
    write_through(first_ordinary);  // A bar may be redrawn for hours, so other streams do not wait for one.
    return timeout;
  }

  void flush() override { output_.flush(); }

  void finish() override {
    for (std::size_t stream = 0; stream < streams_.size(); ++stream) end_stream(stream);
    flush();
  }

 private:
  struct Stream {
    std::string title;
    terminal::Name name;
    std::unique_ptr<Transcriber> live;
    u64 lines_to_skip = 0;
    int columns = 0;
  };

  /// Runs what may change a live stream's page, and writes the lines that then wait for no other.
  template <class Action>
  void change(std::size_t stream, const Action& action) {
    text::Page& page = streams_[stream].live->page;
    if (const auto oldest = page.oldest()) holders_.erase({oldest->turn, stream});
    page.begin_turn(++turn_, os::Clock::now());
    action();
    if (const auto oldest = page.oldest()) holders_.emplace(oldest->turn, stream);
    write_through(holders_.empty() ? kNoTurn : holders_.begin()->first);
  }

  template <class Settle>
  void settle_each(const Settle& settle) {
    for (const auto& holder : std::vector(holders_.begin(), holders_.end())) {
      change(holder.second, [&] { settle(streams_[holder.second].live->page); });
    }
  }

  void stop_waiting() {
    settle_each([](text::Page& page) { page.settle_ordinary(); });
    write_through(kNoTurn);
  }

  void take(std::size_t stream, const text::Page::Settled& line) {
    if (streams_[stream].lines_to_skip != 0) {
      if (!line.continues) --streams_[stream].lines_to_skip;
      return;
    }
    if (!merging_) {
      output_.write(line.text);
      in_long_line_ = line.continues;
      if (!line.continues) output_.write("\n");
      return;
    }
    std::string& text = waiting_.emplace(line.turn, "")->second;
    streams_[stream].name.append_to(text, name_columns_, false);
    text += terminal::kTextSeparator;
    terminal::append_tags(line.level, streams_[stream].live->role, false, text);
    text.append(line.text).push_back('\n');
    waiting_bytes_ += kBytesForEachWaiting + text.size();
  }

  void write_through(u64 turn) {
    while (!waiting_.empty() && waiting_.begin()->first <= turn) {
      const auto line = waiting_.extract(waiting_.begin());
      waiting_bytes_ -= kBytesForEachWaiting + line.mapped().size();
      output_.write(line.mapped());
    }
  }

  void end_long_line() {
    if (std::exchange(in_long_line_, false)) output_.write("\n");
  }

  void end_stream(std::size_t stream) {
    std::unique_ptr<Transcriber>& live = streams_[stream].live;
    if (!live) return;
    change(stream, [&] { live->builder.finish(); });
    live.reset();
    end_long_line();
  }

  void note(std::size_t stream, const std::string& message) {
    stop_waiting();
    end_long_line();
    flush();
    complain(streams_[stream].title + ": " + message);
  }

  bool joins_runs_;
  std::string first_name_;
  bool merging_ = false;
  bool in_long_line_ = false;
  std::vector<Stream> streams_;
  std::size_t name_columns_ = 0;
  u64 turn_ = 0;
  std::set<std::pair<u64, std::size_t>> holders_;  // The turn of each stream's oldest held line.
  std::multimap<u64, std::string> waiting_;        // By turn.
  std::size_t waiting_bytes_ = 0;
  Output output_;
};

}  // namespace

std::unique_ptr<Printer> make_plain_printer(bool joins_runs) { return std::make_unique<PlainPrinter>(joins_runs); }

}  // namespace perdix::cli
