#include "cli/shared_flags.hpp"
#include "client/jobs.hpp"
#include "flags/values.hpp"
#include "output/live_search.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

using detail::u64;

constexpr std::size_t kLongestRecord = std::size_t{1} << 20;
constexpr u64 kMaxBehindForIdle = u64{256} << 10;

/// What to wait for in one stream. The first that holds ends the wait.
struct Conditions {
  std::optional<text::Regex> match;
  std::optional<std::chrono::nanoseconds> idle;
  bool attention = false;
  bool after_send = false;
  bool whole_lines = false;
};

class Waiter {
 public:
  Waiter(const streams::Info& stream, const Conditions& conditions, const client::Location& location)
      : title_(stream.title()),
        conditions_(conditions),
        first_byte_(conditions.after_send && stream.checkpoint ? stream.checkpoint->sent : 0),
        known_(stream.stored),
        reader_(request_for(stream), location.of(stream)),
        polls_(!location.is_daemon()) {
    if (conditions.match) {
      search_.emplace(*conditions.match, output::LiveSearch::Options{conditions.whole_lines, first_byte_ != 0});
      reader_.decode_into(*search_, {.max_unfinished_bytes = kLongestRecord});
    }
    const u64 now = os::wall_time();
    active_at_ = os::Clock::now() - std::chrono::nanoseconds(now - std::min(now, stream.updated));
  }

  bool run(client::Deadline deadline) {
    while (!is_met_) {
      const client::Deadline idle_at =
          conditions_.idle ? client::Deadline(active_at_ + *conditions_.idle) : std::nullopt;
      const bool idle_first = reader_.is_caught_up() && !is_silent_ && idle_at && (!deadline || *idle_at <= *deadline);
      const client::Deadline until = idle_first ? idle_at : deadline;
      const client::Deadline last_chance = end_of_late_output();
      const bool gives_up = last_chance && (!search_ || !until || *last_chance <= *until);
      const client::Deadline soonest = gives_up ? last_chance : until;
      // What such a look has found is at hand, though the time is up.
      std::optional<protocol::Message> message = polls_ && idle_first ? reader_.poll() : std::nullopt;
      if (!message) message = reader_.next(is_current_ ? soonest : client::with_time_to_answer(soonest));
      if (!message && gives_up) fail();
      if (!message && idle_first && polls_ && std::exchange(asked_after_, active_at_) != active_at_) {
        reader_.ask_again();  // Output may have come since the last poll.
        continue;
      }
      if (!message) return idle_first;
      for (const std::string& notice : reader_.take_notices()) output::complain(notice);
      take(*message);
    }
    return true;
  }

 private:
  /// Nothing until the job has exited, and all that it wrote itself has been seen.
  client::Deadline end_of_late_output() const {
    if (!exited_at_ || !search_) return exited_at_;
    const os::Clock::time_point latest = *exited_at_ + client::kLongestLateOutput;
    return reader_.is_caught_up() ? std::min(latest, active_at_ + client::kLongestLateSilence) : latest;
  }

  [[noreturn]] void fail() const {
    throw Error(streams::quoted(title_) + " was not seen to do that: it " +
                (ending_ && (ending_->lost || ending_->killed) ? "was " : "") +
                describe(ending_.value_or(streams::Ending{.exit = exit_})));
  }

  protocol::Read request_for(const streams::Info& stream) const {
    protocol::Read request = client::read_of({stream}, protocol::Follow::until_ended);
    if (conditions_.match) {
      // A program that paints sends only what changes, so its screen has to be known.
      request.first_byte = std::min(first_byte_, stream.checkpoint ? stream.checkpoint->origin : 0);
    } else if (conditions_.idle) {
      request.last_bytes = 0;
      request.max_behind = kMaxBehindForIdle;
    } else {
      request.states_only = true;
    }
    return request;
  }

  void take(const protocol::Message& message) {
    if (const streams::Info* info = client::info_in(message)) {
      // An attached viewer may clear the flag before it is seen here, but not the count.
      const u64 calls = info->checkpoint ? info->checkpoint->calls : 0;
      is_met_ |= conditions_.attention && (info->attention || calls > calls_.value_or(calls));
      calls_ = calls;
      ending_ = info->ending;
      exit_ = info->exit();
      is_silent_ = info->silent_since.has_value();
    }
    const auto* event = std::get_if<streams::Event>(&message);
    if (event != nullptr) take(*event);
    if (search_ && event != nullptr && is_searched(*event)) {
      reader_.merger().release();
      search_->start_here();
    }
    if (search_) reader_.decode(message);
    is_current_ |= reader_.is_caught_up();
    if (exit_ && reader_.is_caught_up()) note_exit();
    if (search_ && reader_.is_caught_up()) search_->look_at_drafts();
    if (search_ && search_->found()) {
      output::print(*search_->found() + "\n");
      is_met_ = true;
    }
    if (!is_met_ && reader_.is_done()) fail();
  }

  void note_exit() { exited_at_ = exited_at_.value_or(os::Clock::now()); }

  void take(const streams::Event& event) {
    const auto* checkpoint = std::get_if<streams::Checkpoint>(&event.what);
    if (checkpoint != nullptr && checkpoint->exit) note_exit();
    if (const auto* ending = std::get_if<streams::Ending>(&event.what)) ending_ = *ending;
    if (event.next.before.bytes > known_.bytes || event.next.before.records > known_.records) {
      active_at_ = os::Clock::now();
      is_current_ = true;  // In a flood the reader may never catch up.
    }
    // A send leaves one, also when nothing is echoed.
    if (is_current_ && checkpoint != nullptr) active_at_ = os::Clock::now();
  }

  bool is_searched(const streams::Event& event) const {
    return event.at.before.bytes >= first_byte_ ||
           (std::holds_alternative<streams::Gap>(event.what) && event.next.before.bytes > first_byte_);
  }

  std::string title_;
  const Conditions& conditions_;
  u64 first_byte_;
  streams::Count known_;
  std::optional<output::LiveSearch> search_;
  client::Reader reader_;
  bool polls_;
  os::Clock::time_point active_at_;
  std::optional<os::Clock::time_point> asked_after_;
  std::optional<u64> calls_;
  std::optional<streams::Ending> ending_;
  std::optional<int> exit_;
  client::Deadline exited_at_;
  bool is_current_ = false;
  bool is_silent_ = false;  // Its host is, so nobody knows whether the stream is idle.
  bool is_met_ = false;
};

/// Prints the match if that is what ended the wait. False at the deadline. Throws if the stream ends first.
bool wait_for(const std::string& name, const Conditions& conditions, client::Deadline deadline,
              const client::Location& location) {
  try {
    return Waiter(client::find_stream(name, deadline, location), conditions, location).run(deadline);
  } catch (const protocol::NoAnswer&) {
    if (!deadline) throw;
    return false;
  }
}

flags::Take seconds_into(std::optional<std::chrono::nanoseconds>& target) {
  return [&target](const std::string& text) {
    target = flags::parse_duration(text);
    if (text.find_first_not_of("0123456789.") == std::string::npos) target = flags::parse_duration(text + "s");
    if (!target) throw Error(streams::quoted(text) + " is no time; try 30, 0.5 or 10m");
  };
}

/// For a stream that has ended, or whose job has exited. A job without a status is not known to have succeeded.
int exit_status(const streams::Info& info) {
  if (const std::optional<int> exit = info.exit()) return *exit;
  return info.ending->lost || !info.ending->reason.empty() || info.definition.job != streams::Job::none ? 1 : 0;
}

/// Nothing at the deadline.
std::optional<int> wait_for_ends(const Patterns& patterns, bool any, client::Deadline deadline,
                                 const client::Location& location) {
  int status = 0;
  bool has_job_failed = false;
  const auto on_end = [&](const streams::Info& info) {
    if (info.lingers()) output::complain(client::describe_leftovers(info.title()));
    const bool has_failed_elsewhere = !info.read_from.empty() && exit_status(info) != 0;
    if (info.ending &&
        (info.ending->lost || info.ending->killed || !info.ending->reason.empty() || has_failed_elsewhere))
      output::complain(info.title() + ": " + describe(*info.ending));
    // The streams of a job's programs fail before it does, and have no status to tell.
    if (exit_status(info) != 0 && !has_job_failed) {
      status = exit_status(info);
      has_job_failed = info.definition.job != streams::Job::none;
    }
    return any ? client::Then::stop : client::Then::go_on;
  };
  const protocol::Read request{.patterns = patterns, .follow = protocol::Follow::until_ended};
  return client::await_ends(request, deadline, on_end, location, output::complain) ? std::optional(status)
                                                                                   : std::nullopt;
}

}  // namespace

int wait(Flags& flags) {
  Patterns patterns;
  Patterns hosts;
  Conditions conditions;
  bool any = false;
  std::optional<std::chrono::nanoseconds> timeout;
  add_patterns(flags, patterns).required();
  Flag& first = flags.toggle("--any", any, "Only for the first to end");
  flags.option("--timeout", "SECONDS", seconds_into(timeout), "Exit with 124 after this long");
  flags
      .option(
          "--for", "REGEX", [&conditions](const std::string& text) { conditions.match.emplace(text); },
          "For a match in the transcript or on the screen, and print it")
      .excludes(first);
  flags.toggle("--line", conditions.whole_lines, "Match only lines that are finished");
  flags.toggle("--after-send", conditions.after_send, "Search only what came after the last 'perdix send'");
  flags.option("--idle", "SECONDS", seconds_into(conditions.idle), "For this long a silence").excludes(first);
  flags.toggle("--attention", conditions.attention, "For a bell or a notification").excludes(first);
  add_hosts(flags, hosts);
  flags.parse();

  const bool has_condition = conditions.match || conditions.idle || conditions.attention;
  if (has_condition && patterns.size() != 1) throw WrongUsage("--for, --idle and --attention take one stream's name");
  if (conditions.after_send && !has_condition) throw WrongUsage("--after-send needs a condition, such as --for");
  if (conditions.whole_lines && !conditions.match) throw WrongUsage("--line needs --for");
  const client::Deadline deadline = timeout ? client::Deadline(os::Clock::now() + *timeout) : std::nullopt;
  const client::Location location(hosts, protocol::Follow::until_ended);
  if (!has_condition) {
    if (const std::optional<int> status = wait_for_ends(patterns, any, deadline, location)) return *status;
  } else if (wait_for(patterns.front(), conditions, deadline, location)) {
    return 0;
  }
  output::complain("timed out waiting for " + streams::quoted(patterns.front()) +
                   (patterns.size() > 1 ? " and the rest" : ""));
  return kTimedOut;
}

}  // namespace perdix::cli
