// One host thread's formatted lines through PERDIX_PRINTF into history, and through spdlog into a file.
#include <fcntl.h>
#include <unistd.h>

#include <perdix/printf.hpp>
#include <perdix/producer.hpp>

#include <array>
#include <cstdio>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/spdlog_baseline.hpp"

namespace perdix::bench {
namespace {

constexpr const char* kHostLogging = "logging-into-history";
constexpr const char* kSpdlogLogging = "spdlog-async";

/// What the C library makes of the lines.
std::string logged_text(u32 lines) {
  std::string text;
  std::array<char, 64> buffer{};
  for (u32 line = 0; line < lines; ++line) {
    const LoggedValues values(line);
    text.append(buffer.data(), std::snprintf(buffer.data(), buffer.size(), "step %u rank %d loss %.4f\n", values.step,
                                             values.rank, values.loss));
  }
  return text;
}

/// The file is removed. Each of its lines may have a heading that ends in `heading_end`.
void check_logged(const char* logger, const os::Path& path, std::string_view heading_end, std::string_view expected) {
  const std::string contents = os::read_file(path);
  std::filesystem::remove(path);
  std::string_view rest = contents;
  while (!expected.empty()) {
    const std::string_view line = expected.substr(0, expected.find('\n') + 1);
    const std::size_t heading = rest.substr(0, rest.find('\n')).find(heading_end);
    if (heading == std::string_view::npos || !rest.substr(heading + heading_end.size()).starts_with(line)) {
      throw Mismatch(std::string(logger) + " lacks the line: " + std::string(line.substr(0, line.size() - 1)));
    }
    rest.remove_prefix(heading + heading_end.size() + line.size());
    expected.remove_prefix(line.size());
  }
  if (!rest.empty()) throw Mismatch(std::string(logger) + " gave more lines than were logged");
}

Seconds log_with_perdix(const Run& run, Producer& producer, const std::string& name, const os::Path& path) {
  const Stream stream = producer.open(name);
  const Writer out = stream.writer();
  producer.flush();
  const Seconds time = time_of([&] {
    for (u32 line = 0; line < run.effort.printed_lines; ++line) {
      const LoggedValues values(line);
      PERDIX_PRINTF(out, "step %u rank %d loss %.4f\n", values.step, values.rank, values.loss);
    }
    if (!producer.flush()) throw Error("perdixd did not store all that was logged");
  });
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  Child({.arguments = {run.beside_program("perdix"), "cat", name}, .output = file.get(), .errors = STDERR_FILENO})
      .await_success();
  return time;
}

}  // namespace

void measure_logging(Run& run) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  Producer producer({.ring_bytes = kRingBytes, .patience = kTimeout});
  const os::Path path = run.folder / "logged";
  const u32 lines = run.effort.printed_lines;
  const std::string expected = logged_text(lines);
  std::vector<double> spdlog_rates;
  std::vector<double> perdix_rates;
  for (u32 trial = 0; trial <= run.effort.trials; ++trial) {
    warm_free_memory(run.effort.disk_bytes);
    const double with_spdlog = log_with_spdlog(path, lines);
    check_logged("spdlog", path, "[info] ", expected);
    warm_free_memory(run.effort.disk_bytes);
    const Seconds with_perdix = log_with_perdix(run, producer, "logged/" + std::to_string(trial), path);
    check_logged("perdix cat", path, "", expected);
    if (trial == 0) continue;
    spdlog_rates.push_back(lines / with_spdlog);
    perdix_rates.push_back(lines / with_perdix.count());
  }
  run.report.add({kSpdlogLogging, kHost}, Unit::records_per_second, spdlog_rates);
  run.report.add({kHostLogging, kHost}, Unit::records_per_second, perdix_rates);
}

void add_writing_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  targets.insert(targets.end(),
                 {{names::kIntoHistory, "kernel to history, 256 B", at_least, 0.7, "x write",
                   ratio(median(report, {names::kIntoHistory, kKernel, kLargeRecord}),
                         median(report, {names::kPlainWrite}), kLargeRecord)},
                  {kHostLogging, "a host thread's logging", at_least, 6, "x spdlog",
                   ratio(median(report, {kHostLogging, kHost}), median(report, {kSpdlogLogging, kHost}))}});
}

}  // namespace perdix::bench
