#include "cli/jobs/wait_for.hpp"

#include <bit>

#include "cli/output.hpp"
#include "cli/spool.hpp"
#include "cli/transcriber.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

using detail::u64;

constexpr std::size_t kLongestRecord = std::size_t{1} << 20;
constexpr u64 kMaxBehindForIdle = u64{256} << 10;

/// Searches a stream's transcript as it grows.
class Search {
 public:
  Search(text::Regex regex, int columns) : regex_(std::move(regex)) { transcriber_.builder.set_columns(columns); }

  const std::optional<std::string>& found() const { return found_; }

  void take(const streams::Event& event) {
    const ring::Assembler::Sink sink = [this](const ring::Record& record) { transcriber_.feed(record); };
    if (const auto* frames = std::get_if<streams::Frames>(&event.what)) assembler_.feed(frames->bytes, sink);
    if (const auto* checkpoint = std::get_if<streams::Checkpoint>(&event.what)) {
      transcriber_.builder.set_columns(checkpoint->columns);
    }
    if (std::holds_alternative<streams::Gap>(event.what)) transcriber_.builder.break_line();
    if (!std::holds_alternative<streams::Ending>(event.what)) return;
    assembler_.finish(sink);
    transcriber_.builder.finish();
  }

  /// Also looks at the lines that may still change, the unfinished one among them.
  void look_at_drafts() {
    const Spool none;
    bool is_first = true;
    transcriber_.page.look(transcriber_.builder.draft(), [&](std::string_view line) {
      look(std::exchange(is_first, false) ? long_line_ : none, line, false);
    });
  }

 private:
  /// The last byte of a line that goes on is only there for `$` and `\b` to look at.
  void look(const Spool& before, std::string_view text, bool continues) {
    if (found_) return;
    before.look(text, [&](std::string_view line) {
      if (const auto match = regex_.find(line, 0, line.size() - (continues ? 1 : 0))) {
        found_ = line.substr(match->begin, match->end - match->begin);
      }
    });
  }

  /// A line that goes on is searched each time that it has doubled, so the work stays in proportion to it.
  void settle(const text::Page::Settled& line) {
    const u64 size = long_line_.size();
    if (!line.continues || std::bit_width(size + line.text.size()) != std::bit_width(size)) {
      look(long_line_, line.text, line.continues);
    }
    if (line.continues) {
      long_line_.append(line.text);
    } else if (size != 0) {
      long_line_ = {};
    }
  }

  text::Regex regex_;
  std::optional<std::string> found_;
  Spool long_line_;  // The pieces so far of a line that goes on.
  ring::Assembler assembler_{kLongestRecord};
  Transcriber transcriber_{[this](const text::Page::Settled& line) { settle(line); }};
};

class Waiter {
 public:
  Waiter(const streams::Info& stream, const Conditions& conditions)
      : title_(stream.title()),
        conditions_(conditions),
        first_byte_(conditions.after_send && stream.checkpoint ? stream.checkpoint->sent : 0),
        known_(stream.stored),
        subscription_(request_for(stream)) {
    if (conditions.match) search_.emplace(*conditions.match, stream.checkpoint ? stream.checkpoint->columns : 0);
    const u64 now = os::wall_time();
    active_at_ = os::Clock::now() - std::chrono::nanoseconds(now - std::min(now, stream.updated));
  }

  bool run(Deadline deadline) {
    while (!is_met_) {
      const Deadline idle_at = conditions_.idle ? Deadline(active_at_ + *conditions_.idle) : std::nullopt;
      const bool idle_first = caught_up_ && idle_at && (!deadline || *idle_at <= *deadline);
      const Deadline until = idle_first ? idle_at : deadline;
      const Deadline last_chance = end_of_late_output();
      const bool gives_up = last_chance && (!search_ || !until || *last_chance <= *until);
      const auto message = next_message(subscription_, gives_up ? last_chance : until, is_current_);
      if (!message && gives_up) fail();
      if (!message) return idle_first;
      take(*message);
    }
    return true;
  }

 private:
  /// Nothing until the job has exited, and all that it wrote itself has been seen.
  Deadline end_of_late_output() const {
    if (!exited_at_ || !search_) return exited_at_;
    const os::Clock::time_point latest = *exited_at_ + kLongestLateOutput;
    return caught_up_ ? std::min(latest, active_at_ + kLongestLateSilence) : latest;
  }

  [[noreturn]] void fail() const {
    throw Error(streams::quoted(title_) + " was not seen to do that: it " + (ending_ && ending_->lost ? "was " : "") +
                describe(ending_.value_or(streams::Ending{.exit = exit_})));
  }

  protocol::Read request_for(const streams::Info& stream) const {
    protocol::Read request = following({stream});
    if (conditions_.match) {
      request.first_byte = first_byte_;
    } else if (conditions_.idle) {
      request.last_bytes = 0;
      request.max_behind = kMaxBehindForIdle;
    } else {
      request.states_only = true;
    }
    return request;
  }

  void take(const protocol::Message& message) {
    const auto* update = std::get_if<protocol::Update>(&message);
    if (const auto* info = update != nullptr ? &update->info : std::get_if<streams::Info>(&message)) {
      // An attached viewer may clear the flag before it is seen here, but not the count.
      const u64 calls = info->checkpoint ? info->checkpoint->calls : 0;
      is_met_ |= conditions_.attention && (info->attention || calls > calls_.value_or(calls));
      calls_ = calls;
      ending_ = info->ending;
      exit_ = info->exit();
    }
    if (const auto* event = std::get_if<streams::Event>(&message)) take(*event);
    caught_up_ = std::holds_alternative<protocol::CaughtUp>(message);
    is_current_ |= caught_up_;
    if (exit_ && caught_up_) note_exit();
    if (search_ && caught_up_) search_->look_at_drafts();
    if (search_ && search_->found()) {
      print(*search_->found() + "\n");
      is_met_ = true;
    }
    if (!is_met_ && std::holds_alternative<protocol::Done>(message)) fail();
  }

  void note_exit() { exited_at_ = exited_at_.value_or(os::Clock::now()); }

  void take(const streams::Event& event) {
    const auto* checkpoint = std::get_if<streams::Checkpoint>(&event.what);
    if (checkpoint != nullptr && checkpoint->exit) note_exit();
    if (const auto* ending = std::get_if<streams::Ending>(&event.what)) ending_ = *ending;
    const auto* gap = std::get_if<streams::Gap>(&event.what);
    if (event.next.before.bytes > known_.bytes || event.next.before.records > known_.records) {
      active_at_ = os::Clock::now();
      is_current_ = true;  // In a flood the reader may never catch up.
    }
    // A send leaves one, also when nothing is echoed.
    if (is_current_ && checkpoint != nullptr) active_at_ = os::Clock::now();
    const bool reaches_past = gap != nullptr && event.next.before.bytes > first_byte_;
    if (!search_ || (event.at.before.bytes < first_byte_ && !reaches_past)) return;
    if (gap != nullptr) complain(title_ + ": " + describe(*gap));
    search_->take(event);
  }

  std::string title_;
  const Conditions& conditions_;
  u64 first_byte_;
  streams::Count known_;
  Subscription subscription_;
  std::optional<Search> search_;
  os::Clock::time_point active_at_;
  std::optional<u64> calls_;
  std::optional<streams::Ending> ending_;
  std::optional<int> exit_;
  Deadline exited_at_;
  bool caught_up_ = false;
  bool is_current_ = false;
  bool is_met_ = false;
};

}  // namespace

bool wait_for(const std::string& name, const Conditions& conditions, Deadline deadline) {
  try {
    return Waiter(find_stream(name, deadline), conditions).run(deadline);
  } catch (const protocol::NoAnswer&) {
    if (!deadline) throw;
    return false;
  }
}

}  // namespace perdix::cli
