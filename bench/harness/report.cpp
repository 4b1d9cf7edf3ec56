#include "bench/harness/report.hpp"

#include "bench/harness/source.hpp"

namespace perdix::bench {
namespace {

void add_bus_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  const auto small = [&](const char* name, u32 rank = 0) {
    return median(report, {name, kKernel, kSmallRecord, rank});
  };
  const auto of_engine = [&](const char* name) {
    return ratio(median(report, {name, kKernel, kLargeRecord}), median(report, {names::kCopyEngine}), kLargeRecord);
  };
  const Spread* first = report.find({names::kFirstRecord, kKernel});
  targets.insert(
      targets.end(),
      {{"sharded-large", "sharded, 256 B", at_least, 0.85, "x copy engine", of_engine(names::kSharded)},
       {"sharded-small", "sharded, 16 B", at_least, 1000, "M records/s", ratio(small(names::kSharded), 1e6)},
       {"lone-lanes", "one lane in each warp", at_least, 50, "M records/s", ratio(small(names::kLoneLanes), 1e6)},
       {"burst", "a burst, device placement", at_least, 14'000, "M records/s", ratio(small(names::kBurstDevice), 1e6)},
       {"relay", "relay", at_least, 0.6, "x copy engine", of_engine(names::kRelay)},
       {"call-mapped", "one call, mapped", at_most, 1.6, "us", ratio(small(names::kCallMapped), 1e-6)},
       {"call-device", "one call, device", at_most, 2, "us", ratio(small(names::kCallDevice), 1e-6)},
       {"client-p50", "kernel to client, p50", at_most, 200, "us", ratio(small(names::kClientTrip, 50), 1e-6)},
       {"client-p99", "kernel to client, p99", at_most, 2000, "us", ratio(small(names::kClientTrip, 99), 1e-6)},
       {"silent-cpu", "a silent GPU producer", at_most, 1, "% of a core", median(report, {names::kSilentCpu, kKernel})},
       {"first-record", "its first record, at worst", at_most, 10, "ms",
        first != nullptr ? std::optional(first->most * 1e3) : std::nullopt}});
}

void add_printing_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  const auto of = [&](const char* name) { return median(report, {name, kKernel}); };
  const auto streaming = [&](const char* check) { return median(report, {names::kStreaming, check}); };
  targets.insert(
      targets.end(),
      {{names::kPrintfHistory, "printf: into history", at_least, 50, "x printf",
        ratio(of(names::kPrintfHistory), of(names::kDevicePrintf))},
       {names::kPrintfText, "printf: text in a file", at_least, 25, "x printf",
        ratio(of(names::kPrintfText), of(names::kDevicePrintf))},
       {names::kStreaming, "a check that never fires", at_most, 1.01, "x none",
        ratio(streaming(checks::kPerdix), streaming(checks::kNone))},
       {"emit-time", "decode: an emit adds", at_most, 2.5, "us", ratio(of(names::kEmitAdds), 1e-6)},
       {"emit-item", "decode: an emit adds", at_most, 0.2, "x .item()",
        ratio(of(names::kEmitAdds), of(names::kItemAdds))},
       {"emit-copy", "decode: an emit adds", at_most, 1, "x a copy", ratio(of(names::kEmitAdds), of(names::kCopyAdds))},
       {"print-item", "print: host time of a call", at_most, 1, "x .item()",
        ratio(median(report, {names::kShowCall, losses::kPerdix}),
              median(report, {names::kShowCall, losses::kItem}))}});
}

void add_terminal_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  for (const std::string way : {ways::kRun, ways::kAttach}) {
    const auto against = [&](const char* name, const char* other) {
      return ratio(median(report, {name, way}), median(report, {name, other}));
    };
    targets.insert(
        targets.end(),
        {{way + "-flood-bare", way + ": flood", at_least, 0.75, "x bare", against(names::kFlood, ways::kBare)},
         {way + "-flood-tmux", way + ": flood", at_least, 2.2, "x tmux", against(names::kFlood, ways::kTmux)},
         {way + "-flood-cpu", way + ": flood's CPU time", at_most, 0.333, "x tmux",
          against(names::kFloodCpu, ways::kTmux)},
         {way + "-echo", way + ": key to echo", at_most, 1.5, "x tmux", against(names::kEcho, ways::kTmux)}});
  }
  targets.insert(targets.end(), {{"attach-time", "attaching, long history", under, 50, "ms",
                                  ratio(median(report, {names::kAttach, ways::kAttach}), 1e-3)},
                                 {"idle-wake-ups", "idle jobs", at_most, 0, "wake-ups",
                                  median(report, {names::kIdleWakeUps, ways::kRun})},
                                 {"idle-memory", "idle jobs' memory, each", at_most, 1, "MiB",
                                  ratio(median(report, {names::kIdleMemory, ways::kRun}), 1 << 20)}});
}

void add_scale_targets(const Report& report, std::vector<Target>& targets) {
  using enum Target::Side;
  const auto add_factor = [&](const std::string& name, const char* description, double limit) {
    targets.push_back({name, description, at_most, limit, "x a tenth",
                       ratio(median(report, {name, sizes::kWhole}), median(report, {name, sizes::kTenth}))});
  };
  const auto add_time = [&](const std::string& name, const char* description) {
    targets.push_back({name, description, under, 500, "ms", ratio(median(report, {name, sizes::kWhole}), 1e-3)});
  };
  constexpr double kAboutTen = 12;
  add_factor(names::kCrowdTime, "crowd: time", kAboutTen);
  add_factor(names::kCrowdCpu, "crowd: perdixd's CPU time", kAboutTen);
  add_factor(names::kCrowdLs, "crowd: ls", kAboutTen);
  add_factor(names::kCrowdTrip, "crowd: one record", 2);
  add_time(names::kStartUp, "retained: start-up");
  add_time(names::kRetainedLs, "retained: ls");
  add_time(names::kTailAlone, "retained: tail, own log");
  add_time(names::kTailBeside, "retained: tail, in the flood");
  targets.push_back(growth_target(report, names::kRetainedMemory, "retained: memory"));
  targets.push_back(growth_target(report, names::kRestartedMemory, "retained: memory at start-up"));
}

}  // namespace

std::optional<double> median(const Report& report, const Subject& subject) {
  const Spread* spread = report.find(subject);
  return spread != nullptr ? std::optional(spread->median) : std::nullopt;
}

std::optional<double> ratio(std::optional<double> above, std::optional<double> below, double scale) {
  return above && below ? std::optional(scale * *above / *below) : std::nullopt;
}

Target growth_target(const Report& report, const std::string& name, std::string description) {
  const auto whole = median(report, {name, sizes::kWhole});
  const auto tenth = median(report, {name, sizes::kTenth});
  const auto growth = whole && tenth ? ratio(std::max(*whole - *tenth, 0.0), 1 << 20) : std::nullopt;
  return {name, std::move(description), Target::Side::at_most, 2, "MiB more", growth};
}

void Report::add(Subject subject, Unit unit, const std::vector<double>& samples) {
  figures.push_back({std::move(subject), unit, Spread::of(samples)});
}

const Spread* Report::find(const Subject& subject) const {
  const auto found = std::ranges::find(figures, subject, &Figure::subject);
  return found != figures.end() ? &found->spread : nullptr;
}

bool Target::missed() const {
  if (!value) return false;
  if (side == Side::at_least) return *value < limit;
  return side == Side::at_most ? *value > limit : *value >= limit;
}

const char* Target::verdict() const {
  if (!value) return "not measured";
  return missed() ? "missed" : "met";
}

std::vector<Target> targets_of(const Report& report) {
  using enum Target::Side;
  const auto small = median(report, {names::kRingToReader, kKernel, kSmallRecord});
  const auto large = median(report, {names::kRingToReader, kKernel, kLargeRecord});
  const auto copy = median(report, {names::kMemcpy});
  const auto bare_trip = median(report, {names::kBareTrip, kKernel, 0, 50});
  const auto record_trip = median(report, {names::kRecordTrip, kKernel, kSmallRecord, 50});
  const Spread* memory = report.find({names::kDaemonMemory});
  const auto max_memory = memory != nullptr ? std::optional(memory->most) : std::nullopt;
  std::vector<Target> targets{
      {"small-records", "kernel to reader, 16 B", at_least, 200, "M records/s", ratio(small, 1e6)},
      {"large-records", "kernel to reader, 256 B", at_least, 0.8, "x memcpy", ratio(large, copy, kLargeRecord)},
      {"round-trip", "flag out, record back, p50", at_most, 1.6, "x bare", ratio(record_trip, bare_trip)},
      {"daemon-memory", "perdixd's peak memory", under, 64, "MiB", ratio(max_memory, 1 << 20)},
  };
  add_terminal_targets(report, targets);
  add_scale_targets(report, targets);
  add_printing_targets(report, targets);
  add_bus_targets(report, targets);
  add_logs_targets(report, targets);
  add_writing_targets(report, targets);
  add_bridge_targets(report, targets);
  add_ended_targets(report, targets);
  add_capture_targets(report, targets);
  add_watch_targets(report, targets);
  add_curves_targets(report, targets);
  return targets;
}

}  // namespace perdix::bench
