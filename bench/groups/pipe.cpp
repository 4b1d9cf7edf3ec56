// A file through the real programs: `perdix pipe`, perdixd, and `perdix cat --raw`.
#include "bench/groups/groups.hpp"
#include "bench/harness/baselines.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/piping.hpp"

namespace perdix::bench {

void measure_pipe(Run& run) {
  measure_plain_write(run);
  const os::Path perdix = run.beside_program("perdix");
  const os::Path input = run.folder / "pipe-input";
  write_input(input, run.effort.pipe_bytes);

  const auto bytes = static_cast<double>(run.effort.pipe_bytes);
  std::vector<double> pipe_rates;
  std::vector<double> cat_rates;
  std::vector<double> peaks;
  for (u32 trial = 0; trial < run.effort.pipe_trials; ++trial) {
    const Daemon daemon(run.beside_program("perdixd"), run.folder);
    pipe_rates.push_back(bytes / time_of([&] { pipe_in(perdix, input); }).count());
    cat_rates.push_back(bytes / time_of([&] { read_back(perdix, kStreamName, input); }).count());
    if (const auto peak = daemon.peak_memory()) peaks.push_back(static_cast<double>(*peak));
  }
  std::filesystem::remove(input);

  run.report.add({names::kPipe}, Unit::bytes_per_second, pipe_rates);
  run.report.add({names::kCat}, Unit::bytes_per_second, cat_rates);
  if (peaks.empty()) {
    run.report.left_out.emplace_back("perdixd's peak memory: this system's /proc has no VmHWM");
  } else {
    run.report.add({names::kDaemonMemory}, Unit::bytes, peaks);
  }
}

}  // namespace perdix::bench
