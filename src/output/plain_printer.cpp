// Each stream's transcriber holds lines back for a cursor-up. So that streams still merge by time, a line that has
// settled waits here for the earlier lines of the others.
#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <vector>

#include "os/clock.hpp"
#include "output/held.hpp"
#include "output/output.hpp"
#include "output/printer.hpp"
#include "output/stored_lines.hpp"
#include "output/transcript.hpp"
#include "terminal/label.hpp"

namespace perdix::output {
namespace {

using detail::u64;
using terminal::Transcriber;

constexpr std::size_t kMaxWaitingBytes = std::size_t{16} << 20;
constexpr std::size_t kBytesForEachWaiting = 112;
constexpr std::chrono::milliseconds kTimeAfterCall{500};
constexpr u64 kNoTurn = std::numeric_limits<u64>::max();

class PlainPrinter final : public Printer {
 public:
  PlainPrinter(PlainStyle style, Labels labels, Output output)
      : style_(style), shows_times_(labels.times), merging_(labels.names), output_(std::move(output)) {}

  void add(std::size_t stream, const streams::Info& info) override {
    if (streams_.empty()) first_name_ = info.definition.name;
    if (!streams_.empty() && (style_ != PlainStyle::runs || info.definition.name != first_name_)) {
      end_long_line();
      merging_ = true;
    }
    Stream added{info.title(), terminal::Name::as_prefix(info.title())};
    if (info.checkpoint) added.terminal = {info.checkpoint->columns, info.checkpoint->rows};
    name_columns_ = std::max(name_columns_, std::min(added.name.columns(), terminal::kMaxNamePadding));
    put(streams_, stream, std::move(added));
  }

  void skip_transcript(std::size_t stream, u64 lines) override { streams_[stream].lines_to_skip = lines; }

  void record(std::size_t stream, const records::Record& record) override {
    Transcript& live = transcript_of(stream);
    streams_[stream].written = record.time;
    live.transcriber.set_stamp({.time = record.time});
    change(stream, [&] { live.feed(record); });
    if (waiting_bytes_ > kMaxWaitingBytes) stop_waiting();
  }

  // A job's records tell where its frames end.
  bool takes_joined_records() const override { return !shows_times_ && !merging_ && streams_[0].terminal.columns == 0; }

  bool draws_screens() const override { return true; }

  void set_scene(std::size_t stream, std::string_view bytes) override {
    Transcript& live = transcript_of(stream);
    change(stream, [&] { live.set_scene(bytes); });
  }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    if (checkpoint.columns == 0) return;
    if (std::exchange(streams_[stream].calls, checkpoint.calls) != checkpoint.calls)
      streams_[stream].called = streams_[stream].written;
    Transcript& live = transcript_of(stream);
    change(stream, [&] { live.checkpoint(checkpoint); });
  }

  void tell(const std::string& notice) override {
    stop_waiting();
    end_long_line();
    flush();
    complain(notice);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    // Neither the line nor the cursor's row can be trusted across a gap.
    if (const auto& live = streams_[stream].live) change(stream, [&] { live->break_line(); });
    if (streams_[stream].inherits_skip && gap.reason == "expired") streams_[stream].lines_to_skip = 0;
    if (streams_[stream].lines_to_skip == 0) note(stream, describe(gap));
  }

  void end(std::size_t stream, const streams::Ending& ending) override {
    end_stream(stream);
    if (!ending.reason.empty()) note(stream, describe(ending));
  }

  os::Timeout idle() override {
    const os::Clock::time_point now = os::Clock::now();
    settle_each([&](Stream& stream) { stream.live->transcriber.settle_rested(now + stream.head_start()); });
    os::Timeout timeout;
    u64 first_ordinary = kNoTurn;
    for (const auto& [turn, stream] : holders_) {
      const Transcriber& lines = streams_[stream].live->transcriber;
      if (!lines.oldest()->revisited) first_ordinary = std::min(first_ordinary, turn);
      const std::optional<Transcriber::Time> due = lines.next_due();
      if (!due) continue;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(*due - now - streams_[stream].head_start());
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

  void keep(HeldByStream& held) override {
    std::map<std::size_t, std::vector<std::pair<u64, Waiting>>> waiting;
    for (const auto& [turn, line] : waiting_) waiting[line.stream].emplace_back(turn, line);
    for (const auto& [stream, lines] : waiting) {
      std::string text;
      for (const auto& [turn, line] : lines) text.append(line.text, line.prefix_size);
      hold(held[stream], "waiting", std::move(text), lines, turn_);
    }
    if (in_long_line_) hold(held[*in_long_line_], kOpenLine, "", true);
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      const Stream& stream = streams_[i];
      if (stream.lines_to_skip != 0) hold(held[i], "lines to skip", "", stream.lines_to_skip);
      if (stream.live) {
        hold(held[i], "page", held_text(*stream.live), stream.live->transcriber, stream.live->role, stream.written,
             stream.calls, stream.called, turn_, boot_time());
      }
    }
  }

  void resume(HeldByStream& held) override {
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      if (bool open = false; take_back(held[i], kOpenLine, open)) in_long_line_ = i;
      streams_[i].inherits_skip = take_back(held[i], "lines to skip", streams_[i].lines_to_skip);
      if (merging_) end_long_line();
      resume_waiting(i, held[i]);
      if (has(held[i], "page")) resume_page(i, held[i]);
    }
  }

  // What a follower would print if nothing more came soon. A bar may yet be redrawn, unless its stream has long been
  // silent.
  void settle() override {
    const u64 long_ago = os::wall_time() - std::chrono::nanoseconds(terminal::kRevisitedRest).count();
    for (const auto& [turn, stream] : std::vector(holders_.begin(), holders_.end())) {
      const auto rest = streams_[stream].written < long_ago ? terminal::kRevisitedRest
                                                            : terminal::kOrdinaryRest + streams_[stream].head_start();
      Transcriber& lines = streams_[stream].live->transcriber;
      change(stream, [&] { lines.settle_rested(os::Clock::now() + rest); });
    }
    write_through(kNoTurn);
  }

 private:
  struct Waiting {
    std::string text;
    std::size_t prefix_size = 0;
    std::size_t stream = 0;
    u64 time = 0;

    template <class Coder>
    void serialize(Coder& coder) {
      coder(text, prefix_size, time);
    }
  };

  struct Stream {
    std::string title;
    terminal::Name name;
    std::unique_ptr<Transcript> live;
    u64 lines_to_skip = 0;
    bool inherits_skip = false;  // From an earlier reader, since whose count some of the lines may have gone.
    terminal::Size terminal{};   // A job's, at its latest checkpoint.
    u64 written = 0;             // The time of its last record.
    u64 calls = 0;
    u64 called = 0;  // The same, when it last asked for attention.

    /// An agent that has just asked for attention has finished drawing, so its lines need no long rest.
    std::chrono::milliseconds head_start() const {
      const bool has_called = called != 0 && std::chrono::nanoseconds(written - called) < kTimeAfterCall;
      return has_called ? terminal::kRevisitedRest - terminal::kOrdinaryRest : std::chrono::milliseconds(0);
    }
  };

  /// When the clock that dates a transcriber's lines began, which differs after a restart.
  static std::chrono::nanoseconds boot_time() {
    return std::chrono::nanoseconds(os::wall_time()) - os::Clock::now().time_since_epoch();
  }

  static std::string held_text(Transcript& live) {
    std::string text;
    // The cursor's line goes on, so the spaces at its end count.
    live.transcriber.look([&](std::size_t /*index*/, const terminal::Written& line) {
      if (!line.has_cursor) {
        line.append_text(text);
        text += '\n';
      } else if (line.note.is_changed()) {
        line.cells.append_to(text, {.keep_tabs = true}, {});
        if (line.note.turn) text += '\n';
      }
    });
    return text + live.transcriber.undrawn();
  }

  Transcript& transcript_of(std::size_t stream) {
    std::unique_ptr<Transcript>& live = streams_[stream].live;
    if (!live) {
      // Batches have no turns, times or levels, and their lines cannot be skipped.
      const bool suits_batches =
          style_ == PlainStyle::at_once && !merging_ && !shows_times_ && streams_[stream].lines_to_skip == 0;
      live = std::make_unique<Transcript>([this, stream](const Transcript::Settled& line) { take(stream, line); },
                                          suits_batches ? Transcript::Lines::batched : Transcript::Lines::one_by_one);
      const auto [columns, rows] = streams_[stream].terminal;
      live->transcriber.expect({.columns = columns, .rows = rows});
    }
    return *live;
  }

  void resume_waiting(std::size_t stream, std::vector<cursors::Held>& held) {
    std::vector<std::pair<u64, Waiting>> lines;
    u64 last_turn = 0;
    take_back(held, "waiting", lines, last_turn);
    turn_ = std::max(turn_, last_turn);
    for (auto& [turn, line] : lines) {
      line.stream = stream;
      if (merging_) {
        wait(turn, std::move(line));
      } else {
        write_time(line.time);
        output_.write(std::string_view(line.text).substr(line.prefix_size));
      }
    }
  }

  void resume_page(std::size_t stream, std::vector<cursors::Held>& held) {
    Transcript& live = transcript_of(stream);
    u64 last_turn = 0;
    std::chrono::nanoseconds booted{};
    if (take_back(held, "page", live.transcriber, live.role, streams_[stream].written, streams_[stream].calls,
                  streams_[stream].called, last_turn, booted)) {
      turn_ = std::max(turn_, last_turn);
      live.transcriber.redate(booted - boot_time(), os::Clock::now());
    } else {
      live.transcriber.begin_turn(++turn_, os::Clock::now());
      redraw_stored_page(held, live.transcriber, live.role);
    }
    if (const auto oldest = live.transcriber.oldest()) holders_.emplace(oldest->turn, stream);
  }

  /// Runs what may change a live stream's held lines, and writes the lines that then wait for no other.
  template <class Action>
  void change(std::size_t stream, const Action& action) {
    Transcriber& lines = streams_[stream].live->transcriber;
    if (const auto oldest = lines.oldest()) holders_.erase({oldest->turn, stream});
    lines.begin_turn(++turn_, os::Clock::now());
    action();
    if (const auto oldest = lines.oldest()) holders_.emplace(oldest->turn, stream);
    write_through(holders_.empty() ? kNoTurn : holders_.begin()->first);
  }

  template <class Settle>
  void settle_each(const Settle& settle) {
    for (const auto& holder : std::vector(holders_.begin(), holders_.end())) {
      change(holder.second, [&] { settle(streams_[holder.second]); });
    }
  }

  void stop_waiting() {
    settle_each([](Stream& stream) { stream.live->transcriber.settle_above(false); });
    write_through(kNoTurn);
  }

  void take(std::size_t stream, const Transcript::Settled& line) {
    if (streams_[stream].lines_to_skip != 0) {
      if (!line.continues()) --streams_[stream].lines_to_skip;
      return;
    }
    const u64 time = line.line != nullptr ? line.line->note.stamp.time : 0;
    if (!merging_) {
      if (!in_long_line_) write_time(time);
      output_.write(line.text);
      in_long_line_ = line.continues() ? std::optional(stream) : std::nullopt;
      if (!line.continues()) output_.write("\n");
      return;
    }
    std::string text;
    streams_[stream].name.append_to(text, name_columns_, false);
    text += terminal::kTextSeparator;
    terminal::append_tags(line.line->note.level, streams_[stream].live->role, false, text);
    const std::size_t prefix_size = text.size();
    text.append(line.text).push_back('\n');
    wait(line.line->note.turn.value_or(turn_), {std::move(text), prefix_size, stream, time});
  }

  void write_time(u64 time) {
    if (shows_times_) output_.write(terminal::time_label(time));
  }

  void wait(u64 turn, Waiting line) {
    waiting_bytes_ += kBytesForEachWaiting + line.text.size();
    waiting_.emplace(turn, std::move(line));
  }

  void write_through(u64 turn) {
    while (!waiting_.empty() && waiting_.begin()->first <= turn) {
      const auto line = waiting_.extract(waiting_.begin());
      waiting_bytes_ -= kBytesForEachWaiting + line.mapped().text.size();
      write_time(line.mapped().time);
      output_.write(line.mapped().text);
    }
  }

  void end_long_line() {
    if (std::exchange(in_long_line_, std::nullopt)) output_.write("\n");
  }

  void end_stream(std::size_t stream) {
    std::unique_ptr<Transcript>& live = streams_[stream].live;
    if (!live) return;
    change(stream, [&] { live->finish(); });
    live.reset();
    end_long_line();
  }

  void note(std::size_t stream, const std::string& message) { tell(streams_[stream].title + ": " + message); }

  PlainStyle style_;
  bool shows_times_;
  bool merging_;
  std::string first_name_;
  std::optional<std::size_t> in_long_line_;  // The stream whose line the output is in.
  std::vector<Stream> streams_;
  std::size_t name_columns_ = 0;
  u64 turn_ = 0;
  std::set<std::pair<u64, std::size_t>> holders_;  // The turn of each stream's oldest held line.
  std::multimap<u64, Waiting> waiting_;            // By turn.
  std::size_t waiting_bytes_ = 0;
  Output output_;
};

}  // namespace

std::unique_ptr<Printer> make_plain_printer(PlainStyle style, Labels labels, Output output) {
  return std::make_unique<PlainPrinter>(style, labels, std::move(output));
}

}  // namespace perdix::output
