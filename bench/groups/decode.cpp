// What it costs a model's decode loop to show its tokens. decode_loop.py runs the loop and checks the text.
#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "bench/groups/groups.hpp"
#include "bench/harness/daemon.hpp"

namespace perdix::bench {

void measure_decode(Run& run) {
  if (run.gpu == nullptr) return;
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  const os::Path script = run.program.parent_path().parent_path() / "python" / "decode_loop.py";
  const os::Path path = run.folder / "decode-steps";
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  const pid_t python =
      os::spawn({.arguments = {"python3", script, "--model", run.model, "--perdix", run.beside_program("perdix"),
                               "--trials", std::to_string(run.effort.decode_trials)},
                 .output = file.get(),
                 .errors = STDERR_FILENO});
  if (os::wait_for_exit(python) != 0) throw Error(script.native() + " failed");

  const nlohmann::json seconds = nlohmann::json::parse(os::read_file(path));
  std::vector<double> steps;
  std::vector<double> emits;
  std::vector<double> items;
  for (u32 trial = 0; trial < run.effort.decode_trials; ++trial) {
    const auto took = [&](const char* way) { return seconds.at(way).at(trial).get<double>(); };
    steps.push_back(took("plain"));
    emits.push_back(took("emit") - took("plain"));
    items.push_back(took("item") - took("plain"));
  }
  run.report.add({names::kDecodeStep, kKernel}, Unit::seconds, steps);
  run.report.add({names::kEmitAdds, kKernel}, Unit::seconds, emits);
  run.report.add({names::kItemAdds, kKernel}, Unit::seconds, items);
}

}  // namespace perdix::bench
