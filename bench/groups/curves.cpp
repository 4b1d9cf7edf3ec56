// `perdix plot` and `perdix export` of a long training run, beside a tenth of it.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <perdix/perdix.h>
#include <perdix/producer.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/daemon.hpp"
#include "producer/arrays_record.hpp"

namespace perdix::bench {
namespace {

constexpr const char* kPlotTime = "curves-plot";
constexpr const char* kExportTime = "curves-export";

/// A noisy loss with one spike and one NaN. Its values take all of a double's digits, which is slowest to print.
struct Training {
  static constexpr double kSpike = 50;

  u32 spike_step() const { return steps / 3; }
  u32 nan_step() const { return steps / 4 * 3; }
  double loss(u32 step) const {
    if (step == nan_step()) return NAN;
    return step == spike_step() ? kSpike : (4 / (1 + (20.0 * step / steps))) + (0.1 * std::sin(step)) + 0.2;
  }
  double rate(u32 step) const { return 3e-4 * std::cos(1.5 * step / steps); }

  const char* size;  // Also its stream's name.
  u32 steps;
};

/// The records of Python's `log.metrics(step=…, loss=…, lr=…)`.
void write_training(const Training& training) {
  Producer producer({.ring_bytes = kRingBytes, .patience = kTimeout});
  const Stream stream = producer.open(training.size);
  for (u32 index = 0; index < training.steps; ++index) {
    const std::int64_t step = index;
    const double loss = training.loss(index);
    const double rate = training.rate(index);
    const std::array<producer::Array, 3> arrays{{{.data = &step, .code = PERDIX_TYPE_INT, .bits = 64},
                                                 {.data = &loss, .code = PERDIX_TYPE_FLOAT, .bits = 64},
                                                 {.data = &rate, .code = PERDIX_TYPE_FLOAT, .bits = 64}}};
    producer::ArraysRecord("{step=} {loss=} {lr=}\n", arrays).write(stream, Level::info, Role::none);
  }
  if (!producer.close()) throw Error("perdixd did not store all the steps");
}

void check_plot(const Training& training, const std::string& plot) {
  for (const std::string& words :
       {fmt::format("max {} at step {}", Training::kSpike, training.spike_step()), std::string("\nlr "),
        fmt::format("loss is NaN first at step {} (1 value)", training.nan_step())}) {
    if (plot.find(words) == std::string::npos) throw Mismatch(fmt::format("the plot lacks '{}':\n{}", words, plot));
  }
  // The row of the NaN has only its mark, and the top row only the spike.
  for (const std::string& label : {std::string("NaN ┤"), fmt::format(" {} ┤", Training::kSpike)}) {
    const std::size_t start = plot.find(label);
    std::string row =
        start == std::string::npos ? "" : plot.substr(start, plot.find('\n', start) - start).substr(label.size());
    std::erase_if(row, [](char byte) { return byte == ' ' || (byte & 0xC0) == 0x80; });
    if (row.size() != 1) throw Mismatch(fmt::format("the plot does not have one mark after '{}':\n{}", label, plot));
  }
}

void check_export(const Training& training, std::string_view csv) {
  const auto take = [&csv](char end) {
    const std::string_view field = csv.substr(0, csv.find(end));
    csv.remove_prefix(std::min(csv.size(), field.size() + 1));
    return field;
  };
  const auto takes = [&take](double expected, char end) {
    const std::string_view field = take(end);
    double value = 0;
    const auto [stop, error] = std::from_chars(field.begin(), field.end(), value);
    return error == std::errc() && stop == field.end() &&
           (std::isnan(expected) ? std::isnan(value) : value == expected);
  };
  if (take('\n') != "stream,run,time,step,loss,lr") throw Mismatch("the export has the wrong header");
  for (u32 step = 0; step < training.steps; ++step) {
    if (take(',') != training.size || !takes(1, ',') || take(',').empty() || !takes(step, ',') ||
        !takes(training.loss(step), ',') || !takes(training.rate(step), '\n')) {
      throw Mismatch(fmt::format("the export's row for step {} is not what was written", step));
    }
  }
  if (!csv.empty()) throw Mismatch("the export has more rows than were written");
}

Seconds time_on_training(const Run& run, const char* command, const Training& training, std::string& output) {
  const os::Path path = run.folder / "curves-output";
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  const Seconds time = time_of([&] {
    Child({.arguments = {run.beside_program("perdix"), command, training.size},
           .output = file.get(),
           .errors = STDERR_FILENO})
        .await_success();
  });
  output = os::read_file(path);
  std::filesystem::remove(path);
  return time;
}

}  // namespace

void measure_curves(Run& run) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  const std::array<Training, 2> trainings{
      {{sizes::kTenth, run.effort.plotted_steps / 10}, {sizes::kWhole, run.effort.plotted_steps}}};
  for (const Training& training : trainings) write_training(training);
  daemon.await_quiet();

  std::map<std::pair<std::string, std::string>, std::vector<double>> times;
  std::string output;
  for (u32 trial = 0; trial <= run.effort.trials; ++trial) {
    for (const Training& training : trainings) {
      warm_free_memory(run.effort.disk_bytes);
      const Seconds to_plot = time_on_training(run, "plot", training, output);
      check_plot(training, output);
      warm_free_memory(run.effort.disk_bytes);
      const Seconds to_export = time_on_training(run, "export", training, output);
      check_export(training, output);
      if (trial == 0) continue;
      times[{kPlotTime, training.size}].push_back(to_plot.count());
      times[{kExportTime, training.size}].push_back(to_export.count());
    }
  }
  for (const auto& [subject, samples] : times) run.report.add({subject.first, subject.second}, Unit::seconds, samples);
}

void add_curves_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  const auto add = [&](const std::string& name, const char* description) {
    const std::optional<double> whole = median(report, {name, sizes::kWhole});
    targets.push_back({name, description, under, 2, "s", whole});
    targets.push_back(
        {name + "-growth", description, at_most, 12, "x a tenth", ratio(whole, median(report, {name, sizes::kTenth}))});
  };
  add(kPlotTime, "curves: plot");
  add(kExportTime, "curves: export");
}

}  // namespace perdix::bench
