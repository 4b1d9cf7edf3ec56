// `perdix bridge` through a real nats-server on the loopback, beside a bare JetStream publisher.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/piping.hpp"
#include "parcels/packer.hpp"
#include "ring/control.hpp"
#include "streams/name.hpp"

namespace perdix::bench {
namespace {

constexpr const char* kBarePublisher = "bridge-bare-publisher";
constexpr const char* kPush = "bridge-push";
constexpr const char* kPull = "bridge-pull";
constexpr const char* kSmallPublished = "bridge-small-published";
constexpr const char* kSmallPulled = "bridge-small-pulled";
constexpr const char* kHostsMemory = "bridge-daemon-memory";

constexpr u64 kPipeBytesForEachOfBridge = 4;
constexpr std::size_t kMessageBytes = 1 << 20;  // What a pusher with a backlog aims at.
constexpr u32 kStreamsForEachHost = 10;         // Of the crowd's, which makes 1,000 hosts.
constexpr u32 kRanks = 8;
constexpr std::size_t kLineBytes = 96;

/// A new server, with the bridge's stream and nothing in it.
class Broker {
 public:
  Broker(const os::Path& program, const Run& run) : folder_(run.folder / "nats") {
    std::filesystem::create_directory(folder_);
    process_.emplace(os::Command{.arguments = {program, "--jetstream", "--store_dir", folder_, "--addr", "127.0.0.1",
                                               "--port", "-1", "--ports_file_dir", folder_}});
    const os::Path ports = folder_ / fmt::format("{}_{}.ports", program.filename().native(), process_->id());
    nap_until("nats-server to listen", [&] {
      if (process_->has_ended()) throw Error("nats-server did not start");
      const auto said = nlohmann::json::parse(std::ifstream(ports), nullptr, false);
      if (said.is_object()) said.at("nats").at(0).get_to(url_);
      return said.is_object();
    });
    carry(run, "pull");
  }
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;
  ~Broker() {
    process_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  Seconds carry(const Run& run, const char* direction) const {
    const os::Command command{.arguments = {run.beside_program("perdix-bridge"), direction, "--once", "--nats", url_,
                                            "--nats-stream", "PERDIX", "--nats-retain", "1G"},
                              .errors = STDERR_FILENO};
    return time_of([&] { Child(command).await_success(); });
  }

  Seconds publish(const Run& run, const os::Path& messages) const {
    const os::Path said = folder_ / "seconds";
    const os::Fd file = os::open_file(said, O_WRONLY | O_CREAT);
    Child({.arguments = {run.beside_program("perdix-bench-publisher"), url_, messages},
           .output = file.get(),
           .errors = STDERR_FILENO})
        .await_success();
    return Seconds(std::stod(os::read_file(said)));
  }

 private:
  os::Path folder_;
  std::optional<Child> process_;
  std::string url_;
};

void add_message(std::ofstream& file, const std::string& host, std::string_view payload) {
  file << "perdix.PERDIX." << host << ' ' << payload.size() << '\n' << payload;
}

void measure_backlog(Run& run, const os::Path& server) {
  const u64 bytes = run.effort.pipe_bytes / kPipeBytesForEachOfBridge;
  const os::Path input = run.folder / "bridge-input";
  const os::Path messages = run.folder / "bridge-messages";
  write_input(input, bytes);
  {
    std::ofstream file(messages);
    std::ifstream source(input);
    for (std::string payload(kMessageBytes, '\0'); source.read(payload.data(), kMessageBytes);) {
      add_message(file, "bare", payload);
    }
  }

  std::map<std::string, std::vector<double>> rates;
  const auto measure = [&](const char* name, const auto& work) {
    warm_free_memory(3 * bytes);
    rates[name].push_back(static_cast<double>(bytes) / work().count());
  };
  for (u32 trial = 0; trial < run.effort.terminal_trials; ++trial) {
    std::optional<Daemon> daemon(std::in_place, run.beside_program("perdixd"), run.folder);
    measure(kBarePublisher, [&] { return Broker(server, run).publish(run, messages); });
    const Broker broker(server, run);
    pipe_in(run.beside_program("perdix"), input);
    daemon->await_quiet();
    measure(kPush, [&] { return broker.carry(run, "push"); });
    daemon.emplace(run.beside_program("perdixd"), run.folder);
    measure(kPull, [&] { return broker.carry(run, "pull"); });
    read_back(run.beside_program("perdix"), streams::host_name() + "/" + kStreamName, input);
  }
  for (const char* name : {kBarePublisher, kPush, kPull}) run.report.add({name}, Unit::bytes_per_second, rates[name]);
  for (const os::Path& path : {input, messages}) std::filesystem::remove(path);
}

std::string line_of(u32 host, u32 rank, u32 round) {
  return fmt::format("{:<{}}\n", fmt::format("host {} rank {} step {}", host, rank, round), kLineBytes - 1);
}

/// What these hosts' pushers would send if each rank, a producer of its own, wrote one line in each round.
void write_small_parcels(const os::Path& path, u32 hosts, u32 rounds) {
  std::ofstream file(path);
  for (u32 round = 0; round < rounds; ++round) {
    for (u32 host = 0; host < hosts; ++host) {
      const std::string name = fmt::format("node{}", host);
      parcels::Packer packer(name, "");
      const streams::Position at{round, {round, round * kLineBytes}};
      for (u32 rank = 0; rank < kRanks; ++rank) {
        const streams::Key key{rank + 1, 1};
        const u64 time = os::wall_time();
        const std::string frame = records::make_frame({.stream = 1, .kind = records::FrameKind::text, .time = time},
                                                      line_of(host, rank, round));
        packer.add({.key = key, .definition = {.name = fmt::format("rank{}", rank), .opened = time}}, at);
        packer.add({key, at, {round + 1, at.before + detail::Count{1, kLineBytes}}, time, streams::Frames{frame}});
      }
      std::string parcel = packer.take().bytes;
      parcels::cut(parcel, {}, kMessageBytes, [&](std::string_view part) { add_message(file, name, part); });
    }
  }
}

void check_lines(const Run& run, u32 hosts, u32 rounds) {
  const os::Path path = run.folder / "bridge-output";
  const os::Fd output = os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  Child({.arguments = {run.beside_program("perdix"), "grep", "step"}, .output = output.get(), .errors = STDERR_FILENO})
      .await_success();
  std::string expected;
  for (u32 stream = 0; stream < hosts * kRanks; ++stream) {
    const u32 host = stream / kRanks;
    const u32 rank = stream % kRanks;
    for (u32 round = 0; round < rounds; ++round) {
      expected += fmt::format("node{}/rank{}:{}:{}", host, rank, round + 1, line_of(host, rank, round));
    }
  }
  if (os::read_file(path) != expected) throw Mismatch("the lines that were pulled are not those that were published");
}

void measure_hosts(Run& run, const os::Path& server) {
  const u32 hosts = run.effort.crowd_streams / kStreamsForEachHost;
  const u32 rounds = 2 * run.effort.crowd_rounds;
  const os::Path messages = run.folder / "bridge-messages";
  write_small_parcels(messages, hosts, rounds);
  std::map<std::string, std::vector<double>> samples;
  for (u32 trial = 0; trial < run.effort.crowd_trials; ++trial) {
    const Daemon daemon(run.beside_program("perdixd"), run.folder);
    const Broker broker(server, run);
    const double lines = 1.0 * hosts * kRanks * rounds;
    samples[kSmallPublished].push_back(lines / broker.publish(run, messages).count());
    samples[kSmallPulled].push_back(lines / broker.carry(run, "pull").count());
    if (const auto peak = daemon.peak_memory()) samples[kHostsMemory].push_back(static_cast<double>(*peak));
    check_lines(run, hosts, rounds);
  }
  for (const auto& [name, each] : samples) {
    run.report.add({name}, name == kHostsMemory ? Unit::bytes : Unit::records_per_second, each);
  }
  std::filesystem::remove(messages);
}

}  // namespace

void measure_bridge(Run& run) {
  // Debian keeps it where only root's PATH leads.
  const os::Path server = os::find_program("nats-server").value_or("/usr/sbin/nats-server");
  for (const os::Path& program : {server, run.beside_program("perdix-bench-publisher")}) {
    if (std::filesystem::exists(program)) continue;
    run.report.left_out.emplace_back("the bridge: it needs nats-server, and a build with libnats");
    return;
  }
  measure_backlog(run, server);
  measure_hosts(run, server);
}

void add_bridge_targets(const Report& report, std::vector<Target>& targets) {
  for (const auto& [name, description] : {std::pair{kPush, "bridge: push"}, {kPull, "bridge: pull"}}) {
    targets.push_back({name, description, Target::Side::at_least, 0.6, "x bare publisher",
                       ratio(median(report, {name}), median(report, {kBarePublisher}))});
  }
}

}  // namespace perdix::bench
