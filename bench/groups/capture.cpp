// Unchanged programs, as they are and under `perdix run --kernels`: one that prints from a kernel, and one that trains.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/command.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/printed_lines.hpp"
#include "bench/harness/printer.hpp"
#include "bench/harness/remote.hpp"

namespace perdix::bench {
namespace {

constexpr u32 kPrintfFifoBytesPerLine = 288;  // A call takes 256, and the driver loses what does not fit.
constexpr u32 kStepsPerTurn = 4;

/// The daemon stores all that is committed before it answers, as it does for `Producer::flush`.
u64 stored_kernel_records(const std::string& job) {
  protocol::Channel daemon = Daemon::connect();
  daemon.send(protocol::List{.patterns = {job}});
  for (u64 records = 0;;) {
    const protocol::Message message = daemon.receive(kTimeout);
    const auto* info = std::get_if<streams::Info>(&message);
    if (info == nullptr) return records;
    if (info->definition.name == job + "/kernels") records = info->stored.records;
  }
}

/// One copy of perdix-bench-printer.
class Printer {
 public:
  Printer(const Run& run, const PrintedLines& lines, const char* name, JobMode mode,
          const std::vector<std::string>& arguments = {})
      : run_(run),
        lines_(lines),
        mode_(mode),
        remote_(run, name, mode, {run.beside_program("perdix-bench-printer")}, arguments),
        kernel_(remote_.await_ready()) {}

  double attribute(const char* name) const { return kernel_.at(name).get<double>(); }

  /// From the launch until its lines are in the file, or in history for a detached job.
  Seconds print(u32 blocks) {
    launches_.push_back(blocks);
    records_ += u64{blocks} * kPrinterThreads;
    bytes_ += lines_.text_of(blocks).size();
    const nlohmann::json times = remote_.ask(blocks);
    const Seconds launched(times.at("launched").get<double>());
    if (mode_ == JobMode::wrapped) await_file();
    if (mode_ == JobMode::detached) await_history();
    const Seconds arrived = Clock::now().time_since_epoch();

    if (mode_ == JobMode::wrapped) await_history();  // A module that is left alone fills the file too.
    if (mode_ != JobMode::detached) await_file();
    return (mode_ == JobMode::plain ? Seconds(times.at("flushed").get<double>()) : arrived) - launched;
  }

  /// Ends the program, and compares all that it has printed.
  void check() {
    remote_.finish();
    if (mode_ != JobMode::detached)
      lines_.check("the output of " + remote_.name(), os::read_file(remote_.output()), launches_);
    std::filesystem::remove(remote_.output());
    if (mode_ == JobMode::plain) return;
    const std::string stream = remote_.name() + "/kernels";
    std::string text;
    time_command(run_, {"cat", "--raw", stream}, text);
    lines_.check(stream, text, launches_);
  }

 private:
  /// The kernel has ended by now, so what is missing after a few seconds will not come.
  template <class Count>
  void await_count(const char* what, u64 expected, Count count) {
    constexpr std::chrono::seconds kLongestWait{10};
    const Clock::time_point deadline = Clock::now() + kLongestWait;
    u64 found = 0;
    nap_until(what, [&] {
      found = count();
      return found >= expected || Clock::now() > deadline;
    });
    if (found != expected) remote_.fail(fmt::format("has {} {}, where it should have {}", found, what, expected));
  }

  void await_file() {
    await_count("bytes in its file", bytes_, [&] { return std::filesystem::file_size(remote_.output()); });
  }

  void await_history() {
    await_count("kernel records in history", records_, [&] { return stored_kernel_records(remote_.name()); });
  }

  const Run& run_;
  const PrintedLines& lines_;
  JobMode mode_;
  Remote remote_;
  nlohmann::json kernel_;
  std::vector<u32> launches_;
  u64 records_ = 0;  // In all of them.
  u64 bytes_ = 0;
};

void measure_captured_printing(Run& run) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  const u32 blocks = run.effort.printed_lines / kPrinterThreads;
  const PrintedLines lines(blocks);
  const std::string fifo_bytes = std::to_string(u64{kMaxPrintedLines} * kPrintfFifoBytesPerLine);
  Printer plain(run, lines, "printer-plain", JobMode::plain, {fifo_bytes});
  Printer detached(run, lines, "printer-detached", JobMode::detached);
  Printer wrapped(run, lines, "printer-wrapped", JobMode::wrapped);

  struct Side {
    Printer& printer;
    Subject subject;
    std::vector<double> rates;
  };
  std::array sides{Side{plain, {names::kCapturePrintf, ways::kBare}},
                   Side{detached, {names::kCaptureHistory, ways::kRun}},
                   Side{wrapped, {names::kCaptureText, ways::kRun}}};
  for (u32 trial = 0; trial <= run.effort.trials; ++trial) {
    for (Side& side : sides) {
      warm_free_memory(2 * lines.text_of(blocks).size());
      side.printer.print(1);  // The GPU has been idle, and the daemon polls a silent ring slowly.
      const Seconds time = side.printer.print(blocks);
      if (trial != 0) side.rates.push_back(run.effort.printed_lines / time.count());
    }
  }
  for (Side& side : sides) {
    side.printer.check();
    run.report.add(side.subject, Unit::records_per_second, side.rates);
  }
  for (const auto& [name, field] :
       {std::pair{names::kCaptureRegisters, "registers"}, {names::kCaptureLocal, "local_bytes"}}) {
    run.report.add({name, ways::kBare}, Unit::count, {plain.attribute(field)});
    run.report.add({name, ways::kRun}, Unit::count, {wrapped.attribute(field)});
  }
}

using Stretches = std::map<std::string, double>;

/// One copy of train_loop.py.
class Trainer {
 public:
  Trainer(const Run& run, const std::string& purpose, JobMode mode)
      : mode_(mode),
        remote_(run, fmt::format("train-{}-{}", purpose, mode == JobMode::plain ? "plain" : "wrapped"), mode,
                {"python3", run.program.parent_path().parent_path() / "python" / "train_loop.py"}) {}

  /// False if PyTorch has no GPU.
  bool await_first_step() {
    first_ = remote_.await_ready();
    if (!first_.at("has_gpu").get<bool>()) return false;
    const std::string maps = os::read_file(fmt::format("/proc/{}/maps", first_.at("pid").get<int>()));
    const bool is_captured = maps.find("libperdix-preload") != std::string::npos;
    if (is_captured != (mode_ != JobMode::plain)) {
      remote_.fail(is_captured ? "has perdix's library preloaded" : "runs without perdix's preloaded library");
    }
    return true;
  }

  double start_time() const { return first_.at("stepped").get<double>() - remote_.started().count(); }
  /// Together they make up `start_time`.
  Stretches stretches() const {
    auto all = first_.at("stretches").get<Stretches>();
    all["launch"] = first_.at("began").get<double>() - remote_.started().count();
    return all;
  }
  double gpu_memory() const { return first_.at("gpu_memory").get<double>(); }
  double time_step() { return remote_.ask(kStepsPerTurn).at("step").get<double>(); }

  void finish() {
    remote_.finish();
    if (!std::filesystem::is_empty(remote_.output())) remote_.fail("should print nothing");
  }

 private:
  JobMode mode_;
  Remote remote_;
  nlohmann::json first_;
};

/// A GPU's clock drifts by more than the target allows, so the two run side by side and are compared turn by turn.
/// False if PyTorch has no GPU.
bool measure_training_steps(Run& run) {
  Trainer plain(run, "steps", JobMode::plain);
  Trainer wrapped(run, "steps", JobMode::wrapped);
  const bool has_gpu = plain.await_first_step();
  if (!wrapped.await_first_step() && has_gpu) throw Error("PyTorch finds no GPU under perdix run --kernels");
  std::vector<double> plain_steps;
  std::vector<double> wrapped_steps;
  std::vector<double> percents;
  for (u32 turn = 0; has_gpu && turn <= run.effort.training_turns; ++turn) {
    const bool is_plain_first = turn % 2 == 0;
    const double first = (is_plain_first ? plain : wrapped).time_step();
    const double second = (is_plain_first ? wrapped : plain).time_step();
    if (turn == 0) continue;
    plain_steps.push_back(is_plain_first ? first : second);
    wrapped_steps.push_back(is_plain_first ? second : first);
    percents.push_back(100 * (wrapped_steps.back() / plain_steps.back() - 1));
  }
  plain.finish();
  wrapped.finish();
  if (!has_gpu) return false;
  run.report.add({names::kTrainingStep, ways::kBare}, Unit::seconds, plain_steps);
  run.report.add({names::kTrainingStep, ways::kRun}, Unit::seconds, wrapped_steps);
  run.report.add({names::kTrainingStepPercent, ways::kRun}, Unit::count, percents);
  return true;
}

/// Each runs alone, since the GPU's memory in use is that of all its processes. Pairs go on while another would end by
/// the deadline, and there is always one.
void measure_training_starts(Run& run, Clock::time_point deadline) {
  struct Side {
    JobMode mode;
    const char* source;
    std::vector<double> starts;
    Stretches fastest;
    std::vector<double> memory;
  };
  std::array sides{Side{JobMode::plain, ways::kBare}, Side{JobMode::wrapped, ways::kRun}};
  Seconds pair_time{};
  for (u32 pair = 0; pair == 0 || (pair < run.effort.trials && Clock::now() + pair_time < deadline); ++pair) {
    pair_time = time_of([&] {
      for (const u32 place : {pair % 2, 1 - pair % 2}) {
        Side& side = sides.at(place);
        Trainer trainer(run, "start" + std::to_string(pair), side.mode);
        if (!trainer.await_first_step()) throw Error("PyTorch no longer finds a GPU");
        side.starts.push_back(trainer.start_time());
        for (const auto& [name, seconds] : trainer.stretches()) {
          double& fastest = side.fastest.try_emplace(name, seconds).first->second;
          fastest = std::min(fastest, seconds);
        }
        side.memory.push_back(trainer.gpu_memory());
        trainer.finish();
      }
    });
  }
  for (const Side& side : sides) run.report.add({names::kTrainingStart, side.source}, Unit::seconds, side.starts);
  // Whole starts differ by more than the target allows, but noise only adds, and rarely to the same stretch of each.
  for (const Side& side : sides) {
    double sum = 0;
    for (const auto& [name, seconds] : side.fastest) sum += seconds;
    run.report.add({names::kTrainingQuietStart, side.source}, Unit::seconds, {sum});
  }
  for (const Side& side : sides) run.report.add({names::kTrainingMemory, side.source}, Unit::bytes, side.memory);
}

bool has_pytorch() {
  if (!os::find_program("python3")) return false;
  const char* const probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))";
  return os::wait_for_exit(os::spawn({.arguments = {"python3", "-c", probe}})) == 0;
}

}  // namespace

void measure_capture(Run& run) {
  if (run.gpu == nullptr) {
    run.report.left_out.emplace_back("capture: it needs a GPU");
    return;
  }
  const Clock::time_point deadline = Clock::now() + run.effort.capture_time;
  measure_captured_printing(run);

  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  // The steps come first, and leave PyTorch's files in the page cache for the starts.
  if (has_pytorch() && measure_training_steps(run)) {
    measure_training_starts(run, deadline);
  } else {
    run.report.left_out.emplace_back("training under capture: it needs a python3 whose PyTorch finds the GPU");
  }
}

void add_capture_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  const auto of_printf = [&](const char* name) {
    return ratio(median(report, {name, ways::kRun}), median(report, {names::kCapturePrintf, ways::kBare}));
  };
  const auto added = [&](const char* name) -> std::optional<double> {
    const Spread* plain = report.find({name, ways::kBare});
    const Spread* captured = report.find({name, ways::kRun});
    if (plain == nullptr || captured == nullptr) return std::nullopt;
    return captured->median - plain->median;
  };
  targets.insert(
      targets.end(),
      {{names::kCaptureHistory, "capture: into history", at_least, 50, "x printf", of_printf(names::kCaptureHistory)},
       {names::kCaptureText, "capture: text in a file", at_least, 20, "x printf", of_printf(names::kCaptureText)},
       {names::kCaptureRegisters, "capture: registers", at_most, 0, "more", added(names::kCaptureRegisters)},
       {names::kTrainingQuietStart, "capture: training starts", at_most, 100, "ms later",
        ratio(added(names::kTrainingQuietStart), 1e-3)},
       {names::kTrainingStep, "capture: a training step", at_most, 0.5, "% longer",
        median(report, {names::kTrainingStepPercent, ways::kRun})}});
}

}  // namespace perdix::bench
