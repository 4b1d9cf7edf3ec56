// What a run found. Nothing here measures or prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/harness/record.hpp"
#include "bench/harness/statistics.hpp"

namespace perdix::bench {

/// Figures are known by these in JSON, so they do not change.
namespace names {
constexpr const char* kCopyEngine = "copy-engine";
constexpr const char* kMemcpy = "memcpy";
constexpr const char* kPlainWrite = "plain-write";
constexpr const char* kRingToReader = "ring-to-reader";
constexpr const char* kShards = "queue-shards";
constexpr const char* kSharded = "sharded-queue";
constexpr const char* kLoneLanesSharded = "lone-lanes-sharded";
constexpr const char* kLoneLanes = "lone-lanes-one-ring";
constexpr const char* kCallMapped = "one-call-mapped";
constexpr const char* kCallDevice = "one-call-device";
constexpr const char* kBurstMapped = "burst-mapped";
constexpr const char* kBurstDevice = "burst-device";
constexpr const char* kRelay = "relay";
constexpr const char* kProduct = "product";
constexpr const char* kProductRegisters = "product-registers";
constexpr const char* kStreaming = "streaming";
constexpr const char* kStreamingRegisters = "streaming-registers";
constexpr const char* kSilentCpu = "silent-cpu-percent";
constexpr const char* kBarePolling = "bare-polling-cpu-percent";
constexpr const char* kFirstRecord = "first-record";
constexpr const char* kIntoHistory = "into-history";
constexpr const char* kToClient = "to-a-client";
constexpr const char* kBareTrip = "bare-round-trip";
constexpr const char* kRecordTrip = "record-round-trip";
constexpr const char* kClientTrip = "write-to-client";
constexpr const char* kPipe = "pipe";
constexpr const char* kCat = "cat-raw";
constexpr const char* kDaemonMemory = "daemon-peak-memory";
constexpr const char* kDevicePrintf = "device-printf";
constexpr const char* kPrintfHistory = "printf-into-history";
constexpr const char* kPrintfText = "printf-into-a-file";
constexpr const char* kDecodeStep = "decode-step";
constexpr const char* kEmitAdds = "emit-adds";
constexpr const char* kItemAdds = "item-adds";
constexpr const char* kCopyAdds = "copy-adds";
constexpr const char* kShowCall = "loss-call";
constexpr const char* kLaunchBoundStep = "launch-bound-step";
constexpr const char* kGpuBoundStep = "gpu-bound-step";
constexpr const char* kCapturePrintf = "capture-device-printf";
constexpr const char* kCaptureHistory = "capture-into-history";
constexpr const char* kCaptureText = "capture-into-a-file";
constexpr const char* kCaptureRegisters = "capture-registers";
constexpr const char* kCaptureLocal = "capture-local-bytes";
constexpr const char* kTrainingStart = "training-start";
constexpr const char* kTrainingQuietStart = "training-quiet-start";
constexpr const char* kTrainingStep = "training-step";
constexpr const char* kTrainingStepPercent = "training-step-percent";
constexpr const char* kTrainingMemory = "training-gpu-memory";
constexpr const char* kFlood = "flood";
constexpr const char* kFloodCpu = "flood-cpu-time";
constexpr const char* kFloodShown = "flood-sent-to-screen";
constexpr const char* kEcho = "key-to-echo";
constexpr const char* kAttach = "attach";
constexpr const char* kIdleWakeUps = "idle-wake-ups";
constexpr const char* kIdleMemory = "idle-memory-per-job";
constexpr const char* kCrowdOpen = "crowd-open";
constexpr const char* kCrowdTrickle = "crowd-trickle";
constexpr const char* kCrowdBurst = "crowd-burst";
constexpr const char* kCrowdClose = "crowd-close";
constexpr const char* kCrowdTime = "crowd-time";
constexpr const char* kCrowdCpu = "crowd-daemon-cpu-time";
constexpr const char* kCrowdLs = "crowd-ls";
constexpr const char* kCrowdStatus = "crowd-status";
constexpr const char* kCrowdTrip = "crowd-write-to-client";
constexpr const char* kCrowdMemory = "crowd-daemon-memory";
constexpr const char* kRetainedWrite = "retained-write";
constexpr const char* kRetainedRead = "retained-read";
constexpr const char* kRetainedDisk = "retained-on-disk";
constexpr const char* kRetainedMemory = "retained-daemon-memory";
constexpr const char* kStartUp = "start-up";
constexpr const char* kRetainedLs = "retained-ls";
constexpr const char* kTailAlone = "tail-own-log";
constexpr const char* kTailBeside = "tail-in-flood";
constexpr const char* kRestartedMemory = "start-up-daemon-memory";
constexpr const char* kWorstWrite = "worst-write";
constexpr const char* kEndedStreamBytes = "ended-stream-bytes";
}  // namespace names

/// The sources of the figures for scale: the whole load, or a tenth of it.
namespace sizes {
constexpr const char* kTenth = "tenth";
constexpr const char* kWhole = "whole";
}  // namespace sizes

/// The sources of the figures for a streaming kernel: what its check would print with.
namespace checks {
constexpr const char* kNone = "none";
constexpr const char* kPrintf = "printf";
constexpr const char* kPerdix = "perdix";
}  // namespace checks

/// The sources of the figures for Python's print: how a loss gets to the host.
namespace losses {
constexpr const char* kNothing = "nothing";
constexpr const char* kItem = "item";
constexpr const char* kCopy = "copy";
constexpr const char* kPerdix = "perdix";
}  // namespace losses

/// The sources of the figures for terminals and for capture: how the job is run and shown.
namespace ways {
constexpr const char* kBare = "bare";
constexpr const char* kRun = "run";
constexpr const char* kAttach = "attach";  // After `perdix run -d`.
constexpr const char* kTmux = "tmux";
constexpr const char* kDtach = "dtach";
}  // namespace ways

enum class Unit { records_per_second, bytes_per_second, seconds, bytes, count };

/// Tells one figure from another. What does not apply is empty or zero.
struct Subject {
  std::string name;
  std::string source;
  u32 record_bytes = 0;
  u32 percentile = 0;

  friend bool operator==(const Subject&, const Subject&) = default;
};

struct Figure {
  Subject subject;
  Unit unit;
  Spread spread;
};

struct Machine {
  std::string cpu;
  u32 cores = 0;
  u32 host_writers = 0;
  std::string gpu;  // Empty if there is none.
  u32 kernel_writers = 0;
};

struct Report {
  Machine machine;
  bool quick = false;
  std::vector<Figure> figures;
  std::vector<std::string> left_out;

  void add(Subject subject, Unit unit, const std::vector<double>& samples);
  const Spread* find(const Subject& subject) const;
};

/// A promise of the project's, and how the run compares.
struct Target {
  enum class Side { at_least, at_most, under };

  std::string name;
  std::string description;
  Side side;
  double limit;
  std::string unit;
  std::optional<double> value;  // Nothing if the run did not measure it.

  bool missed() const;
  const char* verdict() const;
};

/// Each gives nothing for what was not measured.
std::optional<double> median(const Report& report, const Subject& subject);
std::optional<double> ratio(std::optional<double> above, std::optional<double> below, double scale = 1);

/// That a figure of memory is flat from a tenth of the load to the whole.
Target growth_target(const Report& report, const std::string& name, std::string description);

std::vector<Target> targets_of(const Report& report);
// These stand beside their groups.
void add_bridge_targets(const Report& report, std::vector<Target>& targets);
void add_capture_targets(const Report& report, std::vector<Target>& targets);
void add_curves_targets(const Report& report, std::vector<Target>& targets);
void add_ended_targets(const Report& report, std::vector<Target>& targets);
void add_logs_targets(const Report& report, std::vector<Target>& targets);
void add_watch_targets(const Report& report, std::vector<Target>& targets);
void add_writing_targets(const Report& report, std::vector<Target>& targets);

std::string as_table(const Report& report);
std::string as_json(const Report& report);

}  // namespace perdix::bench
