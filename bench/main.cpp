// perdix-bench. docs/performance.md has the method.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "bench/groups/groups.hpp"
#include "bench/harness/crowd.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/job.hpp"
#include "bench/harness/proc.hpp"
#include "bench/harness/supervisor.hpp"
#include "bench/options.hpp"

namespace perdix::bench {
namespace {

void say(const std::string& line) { std::fprintf(stderr, "perdix-bench: %s\n", line.c_str()); }

template <class Work>
int status_of(Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdix-bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

Report measure(const Options& options, const os::Path& folder) {
  Daemon::choose_instance(folder);
  std::string why_no_gpu;
  const std::unique_ptr<Gpu> gpu = find_gpu(why_no_gpu);
  const std::unique_ptr<Source> host = make_host_source();

  Run run{options.quick ? kQuickEffort : kFullEffort, os::this_program(), folder, gpu.get()};
  run.model = options.model;
  run.report.quick = options.quick;
  run.report.machine = {proc_field("/proc/cpuinfo", "model name").value_or("unknown"), os::usable_cores(),
                        host->writers()};
  if (gpu) {
    run.sources.push_back(gpu.get());
    run.report.machine.gpu = gpu->model();
    run.report.machine.kernel_writers = gpu->writers();
  } else {
    run.report.left_out.push_back("kernels and the copy engine: " + why_no_gpu);
  }
  run.sources.push_back(host.get());

  for (const Group& group : kGroups) {
    if (!options.groups.empty() && std::ranges::count(options.groups, group.name) == 0) continue;
    if (options.groups.empty() && group.only_if_named_as != nullptr && !(options.quick && group.is_in_quick_runs)) {
      run.report.left_out.push_back(std::string(group.name) + ", which runs only if named, as " +
                                    group.only_if_named_as);
      continue;
    }
    if (isatty(STDERR_FILENO) != 0) say(std::string("measuring ") + group.description);
    group.measure(run);
  }
  return run.report;
}

int present(const Options& options, const Report& report) {
  os::write_all(STDOUT_FILENO, options.json ? as_json(report) : as_table(report), "standard output");
  std::string missed;
  for (const Target& target : targets_of(report)) {
    if (target.missed()) missed.append(missed.empty() ? "" : "; ").append(target.description);
  }
  if (!options.check || missed.empty()) return EXIT_SUCCESS;
  say("missed: " + missed);
  return EXIT_FAILURE;
}

int start(int count, const char* const* arguments) {
  if (count == 2 && arguments[1] == kPeerArgument) return run_peer();
  if (count == 4 && arguments[1] == kJobArgument) return run_job(arguments[2], arguments[3]);
  if (count == 3 && arguments[1] == kSteadyJobArgument) return run_steady_job(arguments[2]);
  if (count == 4 && arguments[1] == kCrowdArgument) return run_crowd_producer(arguments[2], arguments[3]);
  std::vector<Choice> choices;
  choices.reserve(kGroups.size());
  for (const Group& group : kGroups) choices.push_back({group.name, group.description});
  const std::variant<Options, int> parsed = parse_options(count, arguments, choices);
  if (const int* status = std::get_if<int>(&parsed)) return *status;

  const auto& options = std::get<Options>(parsed);
  return supervise(
      [&](const os::Path& folder) { return status_of([&] { return present(options, measure(options, folder)); }); });
}

}  // namespace
}  // namespace perdix::bench

int main(int count, char** arguments) {
  return perdix::bench::status_of([&] { return perdix::bench::start(count, arguments); });
}
