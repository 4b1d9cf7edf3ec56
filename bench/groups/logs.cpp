// Ordinary log lines through `perdix pipe`, `cat` and `grep`, beside the tools that do the same for a file.
//
// The system's `cat` is run as it is. GNU's uses copy_file_range, so it copies each byte once and in the kernel, and on
// a file system that shares blocks it copies nothing at all.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <random>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/daemon.hpp"

namespace perdix::bench {
namespace {

constexpr const char* kSystemCat = "logs-system-cat";
constexpr const char* kSystemGrep = "logs-system-grep";
constexpr const char* kLogsPipe = "logs-pipe";
constexpr const char* kLogsRaw = "logs-cat-raw";
constexpr const char* kLogsPlain = "logs-cat-plain";
constexpr const char* kLogsGrep = "logs-grep";

constexpr const char* kLogName = "logs";
constexpr const char* kRareWord = "segfault";
constexpr u64 kLinesForEachRareWord = 20'000;
constexpr u64 kPipeBytesForEachOfLogs = 8;

/// A seeded log, and what each reader should make of it.
class LogText {
 public:
  explicit LogText(u64 bytes) {
    while (written.size() < bytes) add_line();
  }

  std::string written;
  std::string plain;
  std::string matches;  // As `perdix grep` labels them.

 private:
  u64 below(u64 limit) { return random_() % limit; }

  std::string message() {
    constexpr std::array kWords{"request", "worker",  "shard",  "session", "gradient", "checkpoint", "queue", "cache",
                                "saved",   "started", "failed", "retries", "to",       "for",        "the",   "after"};
    const u64 a = below(100'000);
    const u64 b = below(1000);
    if (lines_ % kLinesForEachRareWord == 0) return fmt::format("worker {} died of a {} at {:#x}", b, kRareWord, a);
    switch (below(4)) {
      case 0: return fmt::format("step {} loss {}.{:04} lr 3e-4 tokens/s {}", lines_, b % 9, a % 10'000, a);
      case 1: return fmt::format("GET /api/v2/items/{}?page={} 200 {} bytes in {} ms", a, b % 50, a * 7, b);
      case 2: return fmt::format("rank={} host=node-{:03} took {} {}", b % 64, b, a, a % 16 == 0 ? "µs" : "ms");
      default: break;
    }
    std::string words = "note:";
    for (u64 count = 2 + (b % 16); count > 0; --count) words.append(" ").append(kWords.at(below(kWords.size())));
    return words;
  }

  /// One line in four has its level in colour.
  void add_line() {
    constexpr std::array kLevels{"INFO", "INFO", "INFO", "DEBUG", "WARNING"};
    constexpr std::array kModules{"trainer", "http.server", "data.loader", "scheduler", "storage.client"};
    ++lines_;
    const std::string time = fmt::format("2025-03-14 {:02}:{:02}:{:02}.{:03} ", lines_ / 3'600'000 % 24,
                                         lines_ / 60'000 % 60, lines_ / 1000 % 60, lines_ % 1000);
    const std::string level = kLevels.at(below(kLevels.size()));
    const char* module = kModules.at(below(kModules.size()));
    const std::string rest = fmt::format(" [{}] {}\n", module, message());
    written.append(time).append(below(4) == 0 ? "\x1b[1;32m" + level + "\x1b[0m" : level).append(rest);
    plain.append(time).append(level).append(rest);
    if (lines_ % kLinesForEachRareWord == 0)
      matches += fmt::format("{}:{}:{}{}{}", kLogName, lines_, time, level, rest);
  }

  std::mt19937_64 random_{1};
  u64 lines_ = 0;
};

os::Path system_tool(const std::string& name) {
  for (const os::Path folder : {"/usr/bin", "/bin"}) {
    if (std::filesystem::exists(folder / name)) return folder / name;
  }
  throw Error("the group 'logs' needs " + name + " in /usr/bin or /bin");
}

bool file_holds(const os::Fd& file, std::string_view expected) {
  std::vector<char> block(1 << 20);
  for (u64 offset = 0; offset < expected.size(); offset += block.size()) {
    if (os::read_at(file, offset, block) != expected.substr(offset, block.size())) return false;
  }
  return os::file_size(file) == expected.size();
}

/// Its output goes to a new file: GNU grep would stop at its first match if that were /dev/null.
Seconds time_into_file(const Run& run, os::Command command, std::string_view expected) {
  const os::Path path = run.folder / "logs-output";
  const os::Fd file = os::open_file(path, O_RDWR | O_CREAT | O_EXCL);
  command.output = file.get();
  command.errors = STDERR_FILENO;
  const Seconds time = time_of([&] { Child(command).await_success(); });
  if (!file_holds(file, expected)) {
    throw Mismatch(fmt::format("{} gave other output than the log calls for", fmt::join(command.arguments, " ")));
  }
  std::filesystem::remove(path);
  return time;
}

}  // namespace

void measure_logs(Run& run) {
  const LogText log(run.effort.pipe_bytes / kPipeBytesForEachOfLogs);
  const os::Path perdix = run.beside_program("perdix");
  const os::Path input = run.folder / "logs-input";
  os::write_all(os::open_file(input, O_WRONLY | O_CREAT | O_EXCL).get(), log.written, input.native());
  const std::string count = fmt::format("{}\n", std::ranges::count(log.matches, '\n'));

  std::map<std::string, std::vector<double>> rates;
  // As with a flood, a rate varies by half with how perdix and perdixd fall on the cores.
  for (u32 trial = 0; trial <= run.effort.flood_trials; ++trial) {
    const Daemon daemon(run.beside_program("perdixd"), run.folder);
    const os::Fd file = os::open_file(input, O_RDONLY);
    const auto measure = [&](const char* name, const os::Command& command, std::string_view expected) {
      warm_free_memory(2 * log.written.size());
      const Seconds time = time_into_file(run, command, expected);
      if (trial != 0) rates[name].push_back(static_cast<double>(log.written.size()) / time.count());
    };
    measure(kSystemCat, {.arguments = {system_tool("cat"), input}}, log.written);
    measure(kLogsPipe, {.arguments = {perdix, "pipe", kLogName}, .input = file.get()}, "");
    measure(kLogsRaw, {.arguments = {perdix, "cat", "--raw", kLogName}}, log.written);
    measure(kLogsPlain, {.arguments = {perdix, "cat", "--plain", kLogName}}, log.plain);
    measure(kSystemGrep, {.arguments = {system_tool("grep"), "-c", kRareWord, input}}, count);
    measure(kLogsGrep, {.arguments = {perdix, "grep", kRareWord, kLogName}}, log.matches);
  }
  std::filesystem::remove(input);

  for (const char* name : {kSystemCat, kLogsPipe, kLogsRaw, kLogsPlain, kSystemGrep, kLogsGrep}) {
    run.report.add({name}, Unit::bytes_per_second, rates[name]);
  }
}

void add_logs_targets(const Report& report, std::vector<Target>& targets) {
  const auto add = [&](const char* name, const char* description, double limit, const char* unit, const char* other) {
    targets.push_back({name, description, Target::Side::at_least, limit, unit,
                       ratio(median(report, {name}), median(report, {other}))});
  };
  add(kLogsPipe, "logs: pipe into history", 0.6, "x cat", kSystemCat);
  add(kLogsRaw, "logs: cat --raw", 0.5, "x cat", kSystemCat);
  add(kLogsPlain, "logs: cat --plain", 0.3, "x cat", kSystemCat);
  add(kLogsGrep, "logs: grep for a rare word", 0.25, "x grep -c", kSystemGrep);
}

}  // namespace perdix::bench
