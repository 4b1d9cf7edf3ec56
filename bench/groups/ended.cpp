// What many ended streams cost: a job beside commands that go through them, followers that have seen them, and perdixd.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <perdix/producer.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <functional>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/command.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/job.hpp"
#include "bench/harness/proc.hpp"
#include "bench/harness/viewer.hpp"

namespace perdix::bench {
namespace {

constexpr const char* kKeepAll = "PERDIX_RETAIN=64g";
constexpr const char* kKeepLittle = "PERDIX_RETAIN=16m";
constexpr const char* kExpiry = "expiry";
constexpr u32 kStreamsPerRound = 2000;
// So that the figures are not those of a backlog. With none, each round would wait for `--plain` to let its last line
// rest.
constexpr u32 kMaxBehind = 3 * kStreamsPerRound;

struct Way {
  const char* name;
  std::vector<std::string> arguments;
};

/// In the order in which they run, so `rm` comes last.
std::vector<Way> commands_beside_job() {
  return {
      {"none", {}},           {"cat", {"cat", "req"}}, {"grep", {"grep", "reply", "req"}}, {"ls", {"ls", "-a", "req"}},
      {"status", {"status"}}, {"rm", {"rm", "req"}}};
}

std::vector<Way> line_followers() {
  return {{"tail", {"tail", "-F", "req"}},
          {"plain", {"cat", "-F", "--plain", "req"}},
          {"json", {"cat", "-F", "--json", "req"}},
          {"cursor", {"cat", "-F", "--cursor", "bench", "req"}}};
}

void serve_requests(Producer& server, u32 first, u32 end) {
  for (u32 request = first; request < end; ++request) server.open(fmt::format("req/{}", request)).write("reply\n");
  if (!server.flush()) throw Error("perdixd did not store all that was written");
}

u64 count_replies(std::string_view text) {
  u64 count = 0;
  for (std::size_t at = text.find("reply"); at != std::string_view::npos; at = text.find("reply", at + 1)) ++count;
  return count;
}

/// The longest write of a job that runs for as long as `work` does, and `Effort::ended_rest` more.
Seconds worst_write_beside(const Run& run, const std::function<void()>& work) {
  const os::Path running = run.folder / "steady-job";
  std::string output;
  time_command(run, {"run", "-d", "-n", "steady", "--", run.program, std::string(kSteadyJobArgument), running}, output);
  nap_until("the job to start", [&] { return std::filesystem::exists(running); });
  work();
  std::this_thread::sleep_for(run.effort.ended_rest);
  std::filesystem::remove(running);
  time_command(run, {"wait", "steady"}, output);
  time_command(run, {"tail", "--plain", "-n", "1", "steady"}, output);
  return std::chrono::nanoseconds(std::stoll(output));
}

void go_through_requests(const Run& run, const Way& command) {
  std::string output;
  if (!command.arguments.empty()) time_command(run, command.arguments, output);
  const std::string_view name = command.name;
  if ((name == "cat" || name == "grep" || name == "ls") && count_replies(output) != run.effort.ended_streams) {
    throw Mismatch(
        fmt::format("perdix {} shows {} streams of {}", name, count_replies(output), run.effort.ended_streams));
  }
}

void measure_job_beside_commands(Run& run) {
  const std::vector<Way> commands = commands_beside_job();
  std::vector<std::vector<double>> worst(commands.size());
  for (u32 trial = 0; trial < run.effort.ended_trials; ++trial) {
    const Daemon daemon(run.beside_program("perdixd"), run.folder, {kKeepAll});
    Producer server({.patience = kTimeout});
    serve_requests(server, 0, run.effort.ended_streams);
    // `rm` deletes the log of a producer that has closed, and has to erase that of one which goes on.
    if (trial % 2 == 1) server.close();
    daemon.await_quiet();
    for (std::size_t i = 0; i < commands.size(); ++i) {
      worst[i].push_back(worst_write_beside(run, [&] { go_through_requests(run, commands[i]); }).count());
    }
    if (Daemon::status().streams >= run.effort.ended_streams) throw Mismatch("perdix rm has left streams behind");
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    run.report.add({names::kWorstWrite, commands[i].name}, Unit::seconds, worst[i]);
  }
}

/// A server whose history is at its cap goes on serving.
void measure_job_beside_expiry(Run& run) {
  const u32 streams = run.effort.ended_streams;
  std::vector<double> worst;
  for (u32 trial = 0; trial < run.effort.ended_trials; ++trial) {
    const Daemon daemon(run.beside_program("perdixd"), run.folder,
                        {fmt::format("PERDIX_RETAIN={}k", std::max(1024U, streams / 2))});
    Producer server({.patience = kTimeout});
    serve_requests(server, 0, streams);
    worst.push_back(worst_write_beside(run, [&] { serve_requests(server, streams, 2 * streams); }).count());
  }
  run.report.add({names::kWorstWrite, kExpiry}, Unit::seconds, worst);
}

/// The daemon has no client meanwhile.
void measure_daemon_memory(Run& run) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder, {kKeepAll});
  const std::optional<u64> before = daemon.own_memory();
  Producer server({.patience = kTimeout});
  u32 served = 0;
  for (const char* size : {sizes::kTenth, sizes::kWhole}) {
    const u32 first = std::exchange(served, run.effort.followed_streams / (served == 0 ? 10 : 1));
    serve_requests(server, first, served);
    const std::optional<u64> after = daemon.own_memory();
    if (!before || !after) continue;
    run.report.add({names::kEndedStreamBytes, size}, Unit::count,
                   {static_cast<double>(*after - std::min(*before, *after)) / served});
  }
}

/// A follower that prints a line for each request, into a file.
class LineFollower {
 public:
  LineFollower(const Run& run, Way way) : name_(way.name), path_(run.folder / fmt::format("followed-{}", name_)) {
    const os::Fd output = os::open_file(path_, O_WRONLY | O_CREAT | O_TRUNC);
    way.arguments.insert(way.arguments.begin(), run.beside_program("perdix"));
    process_.emplace(os::Command{.arguments = way.arguments, .output = output.get(), .errors = STDERR_FILENO});
    printed_.open(path_);
  }

  const char* name() const { return name_; }
  pid_t id() const { return process_->id(); }

  bool has_printed(u64 requests, u64 but_for) {
    if (process_->has_ended()) throw Error(fmt::format("the follower '{}' has ended", name_));
    printed_.clear();
    std::array<char, 1 << 16> buffer{};
    while (printed_.read(buffer.data(), buffer.size()).gcount() != 0) {
      lines_ += std::count(buffer.begin(), buffer.begin() + printed_.gcount(), '\n');
    }
    if (lines_ > requests) throw Mismatch(fmt::format("the follower '{}' has printed too many lines", name_));
    return lines_ + but_for >= requests;
  }

 private:
  const char* name_;
  os::Path path_;
  std::optional<Child> process_;
  std::ifstream printed_;
  u64 lines_ = 0;
};

bool has_sent_all() {
  const std::vector<protocol::Metric> metrics = Daemon::status().metrics;
  const auto lag = std::ranges::find(metrics, "perdix_client_lag_bytes", &protocol::Metric::name);
  if (lag == metrics.end()) throw Error("perdixd does not say how far its clients lag");
  return lag->samples.at("") == 0;
}

std::string memory_figure(const char* whose) { return fmt::format("follow-memory-{}", whose); }

/// With all streams kept it reports the followers' memory. With few kept, perdixd's shows what it holds for them.
void measure_followers(Run& run, bool keeps_all) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder, {keeps_all ? kKeepAll : kKeepLittle});
  Producer server({.patience = kTimeout});
  std::deque<LineFollower> followers;
  for (const Way& way : line_followers()) followers.emplace_back(run, way);
  Viewer overview({run.beside_program("perdix"), "attach"});
  nap_until("the followers to connect", [&] { return Daemon::status().clients > followers.size(); });

  u32 served = 0;
  for (const char* size : {sizes::kTenth, sizes::kWhole}) {
    for (const u32 goal = run.effort.followed_streams / (served == 0 ? 10 : 1); served < goal;) {
      const u32 first = std::exchange(served, std::min(goal, served + kStreamsPerRound));
      serve_requests(server, first, served);
      nap_until("the followers to catch up", [&] {
        overview.rest(std::chrono::milliseconds(5));
        return std::ranges::all_of(
            followers, [&](LineFollower& each) { return each.has_printed(served, served == goal ? 0 : kMaxBehind); });
      });
      // A status counts every stream, so it is not asked for in each round.
      if (served % (10 * kStreamsPerRound) != 0 && served != goal) continue;
      nap_until("the overview to catch up", [&] {
        overview.rest(std::chrono::milliseconds(20 + served / 2000));  // perdixd sends nothing while it counts.
        return has_sent_all();
      });
    }
    const auto add = [&](const char* whose, std::optional<u64> bytes) {
      if (bytes) run.report.add({memory_figure(whose), size}, Unit::bytes, {static_cast<double>(*bytes)});
    };
    if (keeps_all) {
      for (const LineFollower& each : followers) add(each.name(), memory_of(each.id(), "RssAnon"));
      add("attach", memory_of(overview.id(), "RssAnon"));
    } else {
      add("perdixd", daemon.own_memory());
    }
  }
}

}  // namespace

void measure_ended(Run& run) {
  measure_job_beside_commands(run);
  measure_job_beside_expiry(run);
  measure_daemon_memory(run);
  measure_followers(run, true);
  measure_followers(run, false);
}

void add_ended_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  std::vector<Way> beside = commands_beside_job();
  beside.push_back({kExpiry});
  for (const Way& command : beside) {
    const Spread* worst = report.find({names::kWorstWrite, command.name});
    targets.push_back({fmt::format("{}-{}", names::kWorstWrite, command.name),
                       fmt::format("ended: a write beside {}", command.name), under, 50, "ms",
                       worst != nullptr ? std::optional(worst->most * 1e3) : std::nullopt});
  }
  std::vector<const char*> whose{"attach", "perdixd"};
  for (const Way& way : line_followers()) whose.push_back(way.name);
  for (const char* each : whose) {
    targets.push_back(growth_target(report, memory_figure(each), fmt::format("ended: following, {}", each)));
  }
  for (const char* size : {sizes::kTenth, sizes::kWhole}) {
    targets.push_back({fmt::format("{}-{}", names::kEndedStreamBytes, size),
                       fmt::format("ended: perdixd, each stream, {}", size), at_most, 500, "bytes",
                       median(report, {names::kEndedStreamBytes, size})});
  }
}

}  // namespace perdix::bench
