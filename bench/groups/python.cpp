// What it costs PyTorch programs to show tokens and losses, and to be watched. The scripts run the loops, and check
// what history has.
#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "bench/groups/groups.hpp"
#include "bench/harness/daemon.hpp"

namespace perdix::bench {
namespace {

using Trials = std::vector<double>;

constexpr const char* kWatchedTraining = "watched-training-step";
constexpr const char* kWatchedDecode = "watched-decode-step";
constexpr const char* kStatsRate = "stats";
constexpr const char* kCardBandwidth = "card-bandwidth";

std::string percent_of(const char* name) { return std::string(name) + "-percent"; }

/// What the script has printed.
nlohmann::json run_loop(const Run& run, const std::string& name, std::vector<std::string> arguments) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  const os::Path script = run.program.parent_path().parent_path() / "python" / (name + ".py");
  const os::Path path = run.folder / name;
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  arguments.insert(arguments.begin(), {"python3", script});
  const pid_t python = os::spawn({.arguments = std::move(arguments), .output = file.get(), .errors = STDERR_FILENO});
  if (os::wait_for_exit(python) != 0) throw Error(script.native() + " failed");
  return nlohmann::json::parse(os::read_file(path));
}

}  // namespace

void measure_decode(Run& run) {
  if (run.gpu == nullptr) return;
  const nlohmann::json seconds = run_loop(run, "decode_loop",
                                          {"--model", run.model, "--perdix", run.beside_program("perdix"), "--trials",
                                           std::to_string(run.effort.decode_trials)});
  const auto steps = seconds.at("plain").get<Trials>();
  run.report.add({names::kDecodeStep, kKernel}, Unit::seconds, steps);
  for (const auto& [way, name] :
       {std::pair("emit", names::kEmitAdds), {"item", names::kItemAdds}, {"copy", names::kCopyAdds}}) {
    auto added = seconds.at(way).get<Trials>();
    for (std::size_t trial = 0; trial < added.size(); ++trial) added[trial] -= steps.at(trial);
    run.report.add({name, kKernel}, Unit::seconds, added);
  }
}

void measure_print(Run& run) {
  if (run.gpu == nullptr) return;
  const nlohmann::json seconds = run_loop(run, "print_loop", {"--trials", std::to_string(run.effort.print_trials)});
  for (const auto& [key, name] : {std::pair("call", names::kShowCall),
                                  {"launch-bound", names::kLaunchBoundStep},
                                  {"gpu-bound", names::kGpuBoundStep}}) {
    for (const char* way : {losses::kNothing, losses::kItem, losses::kCopy, losses::kPerdix}) {
      run.report.add({name, way}, Unit::seconds, seconds.at(key).at(way).get<Trials>());
    }
  }
}

void measure_watch(Run& run) {
  if (run.gpu == nullptr) return;
  const nlohmann::json figures = run_loop(run, "watch_loop", {"--trials", std::to_string(run.effort.watch_trials)});
  for (const auto& [key, name] : {std::pair("training", kWatchedTraining), {"decode", kWatchedDecode}}) {
    const auto plain = figures.at(key).at(losses::kNothing).get<Trials>();
    for (const auto& way : figures.at(key).items()) {
      auto trials = way.value().get<Trials>();
      run.report.add({name, way.key()}, Unit::seconds, trials);
      if (way.key() == losses::kNothing) continue;
      for (std::size_t trial = 0; trial < trials.size(); ++trial) trials[trial] *= 100 / plain.at(trial);
      run.report.add({percent_of(name), way.key()}, Unit::count, trials);
    }
  }
  for (const auto& array : figures.at("stats").items()) {
    run.report.add({kStatsRate, array.key()}, Unit::bytes_per_second, array.value().get<Trials>());
  }
  run.report.add({kCardBandwidth}, Unit::bytes_per_second, {figures.at("bandwidth").get<double>()});
}

void add_watch_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  const auto cost = [&](const char* name, const char* way) {
    const std::optional<double> percent = median(report, {percent_of(name), way});
    return percent ? std::optional(*percent - 100) : std::nullopt;
  };
  std::optional<double> slowest;
  for (const Figure& figure : report.figures) {
    const double rate = figure.spread.median;
    if (figure.subject.name == kStatsRate) slowest = std::min(rate, slowest.value_or(rate));
  }
  targets.insert(
      targets.end(),
      {{"watch-blocks", "watch: blocks, both ways", at_most, 1, "% of a step", cost(kWatchedTraining, "blocks")},
       {"watch-leaves", "watch: leaves' outputs", at_most, 3, "% of a step", cost(kWatchedTraining, "leaves")},
       {"watch-decode", "watch: a decode graph's blocks", at_most, 5, "% of a step", cost(kWatchedDecode, "blocks")},
       {"stats-rate", "stats: the slowest array", at_least, 0.8, "x the card",
        ratio(slowest, median(report, {kCardBandwidth}))}});
}

}  // namespace perdix::bench
