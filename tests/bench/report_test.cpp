#include "bench/harness/report.hpp"

#include <gmock/gmock.h>

#include "bench/harness/source.hpp"

namespace perdix::bench {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;

// The kinds of targets, by their places in the list.
constexpr std::pair kOfRings{0, 4};
constexpr std::pair kOfTerminals{4, 15};
constexpr std::pair kOfScale{15, 25};
constexpr std::pair kOfPrinting{25, 32};
constexpr std::pair kOfTheBus{32, 43};

std::vector<std::string> verdicts(const Report& report, std::pair<int, int> kind = kOfRings) {
  const std::vector<Target> targets = targets_of(report);
  std::vector<std::string> all;
  for (int i = kind.first; i < kind.second; ++i) all.emplace_back(targets.at(i).verdict());
  return all;
}

Report report_with(const char* source, double small_rate, double large_rate, double trip, double memory) {
  Report report;
  report.add({names::kMemcpy}, Unit::bytes_per_second, {10.24e9});
  report.add({names::kRingToReader, source, 16}, Unit::records_per_second, {small_rate});
  report.add({names::kRingToReader, source, 256}, Unit::records_per_second, {large_rate});
  report.add({names::kBareTrip, source, 0, 50}, Unit::seconds, {2e-6});
  report.add({names::kRecordTrip, source, 16, 50}, Unit::seconds, {trip});
  report.add({names::kDaemonMemory}, Unit::bytes, {1 << 20, 1 << 20, memory});
  return report;
}

TEST(Statistics, PercentilesAreNearestRanks) {
  std::vector<double> samples;
  for (int value = 200; value > 0; --value) samples.push_back(value);
  EXPECT_EQ(percentile(samples, 0.5), 100);
  EXPECT_EQ(percentile(samples, 0.99), 198);
  EXPECT_EQ(percentile({7}, 0.99), 7);
}

TEST(Targets, AreMetAtTheirLimits) {
  EXPECT_THAT(verdicts(report_with(kKernel, 200e6, 32e6, 3.2e-6, (64 << 20) - 1)), Each("met"));
}

TEST(Targets, AreMissedJustBeyondThem) {
  EXPECT_THAT(verdicts(report_with(kKernel, 199e6, 31.9e6, 3.3e-6, 64 << 20)), Each("missed"));
}

TEST(Targets, ForKernelsAreNotJudgedByHostThreads) {
  EXPECT_THAT(verdicts(report_with(kHost, 1, 1, 1, 1)),
              ElementsAre("not measured", "not measured", "not measured", "met"));
}

TEST(Targets, ForTerminalsHoldEachOfPerdixsWaysAgainstItsRivals) {
  for (const double worse : {0.98, 1.02}) {
    Report report;
    report.add({names::kFlood, ways::kBare}, Unit::bytes_per_second, {88});
    report.add({names::kFlood, ways::kTmux}, Unit::bytes_per_second, {30});
    report.add({names::kFloodCpu, ways::kTmux}, Unit::seconds, {3});
    report.add({names::kEcho, ways::kTmux}, Unit::seconds, {1e-4});
    for (const char* way : {ways::kRun, ways::kAttach}) {
      report.add({names::kFlood, way}, Unit::bytes_per_second, {66 / worse});
      report.add({names::kFloodCpu, way}, Unit::seconds, {worse});
      report.add({names::kEcho, way}, Unit::seconds, {1.5e-4 * worse});
    }
    report.add({names::kAttach, ways::kAttach}, Unit::seconds, {0.05 * worse});
    report.add({names::kIdleWakeUps, ways::kRun}, Unit::count, {worse < 1 ? 0.0 : 1.0});
    report.add({names::kIdleMemory, ways::kRun}, Unit::bytes, {(1 << 20) * worse});
    EXPECT_THAT(verdicts(report, kOfTerminals), Each(worse < 1 ? "met" : "missed"));
  }
}

TEST(Targets, ForScaleHoldTheWholeLoadAgainstATenth) {
  for (const double worse : {0.98, 1.02}) {
    Report report;
    const auto add = [&](const char* name, Unit unit, double tenth, double whole) {
      report.add({name, sizes::kTenth}, unit, {tenth});
      report.add({name, sizes::kWhole}, unit, {whole});
    };
    for (const char* name : {names::kCrowdTime, names::kCrowdCpu, names::kCrowdLs})
      add(name, Unit::seconds, 2, 24 * worse);
    add(names::kCrowdTrip, Unit::seconds, 1e-4, 2e-4 * worse);
    for (const char* name : {names::kStartUp, names::kRetainedLs, names::kTailAlone, names::kTailBeside}) {
      add(name, Unit::seconds, 0.01, 0.5 * worse);
    }
    for (const char* name : {names::kRetainedMemory, names::kRestartedMemory}) {
      add(name, Unit::bytes, 10 << 20, (12 << 20) * worse);
    }
    EXPECT_THAT(verdicts(report, kOfScale), Each(worse < 1 ? "met" : "missed"));
  }
}

TEST(Targets, ForEndedStreamsTakeTheWorstWriteAndTheGrowthOfMemory) {
  for (const double worse : {0.98, 1.02}) {
    Report report;
    for (const char* command : {"none", "cat", "grep", "ls", "status", "rm", "expiry"}) {
      report.add({names::kWorstWrite, command}, Unit::seconds, {1e-3, 1e-3, 0.05 * worse});
    }
    for (const std::string whose : {"tail", "plain", "json", "cursor", "attach", "perdixd"}) {
      report.add({"follow-memory-" + whose, sizes::kTenth}, Unit::bytes, {10 << 20});
      report.add({"follow-memory-" + whose, sizes::kWhole}, Unit::bytes, {(12 << 20) * worse});
    }
    for (const char* size : {sizes::kTenth, sizes::kWhole})
      report.add({names::kEndedStreamBytes, size}, Unit::count, {500 * worse});
    std::vector<std::string> all;
    for (const Target& target : targets_of(report)) {
      if (target.description.starts_with("ended: ")) all.emplace_back(target.verdict());
    }
    EXPECT_EQ(all, std::vector<std::string>(15, worse < 1 ? "met" : "missed"));
  }
}

TEST(Targets, ForPrintingHoldPerdixAgainstDevicePrintfAndItem) {
  for (const double worse : {0.98, 1.02}) {
    Report report;
    report.add({names::kDevicePrintf, kKernel}, Unit::records_per_second, {0.8e6});
    report.add({names::kPrintfHistory, kKernel}, Unit::records_per_second, {40e6 / worse});
    report.add({names::kPrintfText, kKernel}, Unit::records_per_second, {20e6 / worse});
    report.add({names::kStreaming, checks::kNone}, Unit::seconds, {1});
    report.add({names::kStreaming, checks::kPerdix}, Unit::seconds, {1.01 * worse});
    report.add({names::kEmitAdds, kKernel}, Unit::seconds, {2.5e-6 * worse});
    report.add({names::kItemAdds, kKernel}, Unit::seconds, {12.5e-6});
    report.add({names::kCopyAdds, kKernel}, Unit::seconds, {2.5e-6});
    report.add({names::kShowCall, losses::kPerdix}, Unit::seconds, {9e-6 * worse});
    report.add({names::kShowCall, losses::kItem}, Unit::seconds, {9e-6});
    EXPECT_THAT(verdicts(report, kOfPrinting), Each(worse < 1 ? "met" : "missed"));
  }
}

TEST(Targets, ForCaptureHoldAProgramAgainstItsPlainRun) {
  for (const double worse : {0.98, 1.02}) {
    Report report;
    report.add({names::kCapturePrintf, ways::kBare}, Unit::records_per_second, {0.8e6});
    report.add({names::kCaptureHistory, ways::kRun}, Unit::records_per_second, {40e6 / worse});
    report.add({names::kCaptureText, ways::kRun}, Unit::records_per_second, {16e6 / worse});
    report.add({names::kCaptureRegisters, ways::kBare}, Unit::count, {24});
    report.add({names::kCaptureRegisters, ways::kRun}, Unit::count, {worse < 1 ? 24.0 : 25.0});
    report.add({names::kTrainingQuietStart, ways::kBare}, Unit::seconds, {4});
    report.add({names::kTrainingQuietStart, ways::kRun}, Unit::seconds, {4 + (0.1 * worse)});
    report.add({names::kTrainingStepPercent, ways::kRun}, Unit::count, {-3, 0.5 * worse, 3});
    std::vector<std::string> all;
    for (const Target& target : targets_of(report)) {
      if (target.description.starts_with("capture: ")) all.emplace_back(target.verdict());
    }
    EXPECT_EQ(all, std::vector<std::string>(5, worse < 1 ? "met" : "missed"));
  }
}

TEST(Targets, ForTheBusHoldPayloadAgainstTheCopyEngine) {
  for (const double worse : {0.98, 1.02}) {
    Report report;
    const auto add_rate = [&](const char* name, u32 bytes, double rate) {
      report.add({name, kKernel, bytes}, Unit::records_per_second, {rate / worse});
    };
    const auto add_time = [&](const Subject& subject, double time) {
      report.add(subject, Unit::seconds, {time * worse});
    };
    report.add({names::kCopyEngine}, Unit::bytes_per_second, {25.6e9});
    add_rate(names::kSharded, 256, 85e6);
    add_rate(names::kSharded, 16, 1e9);
    add_rate(names::kLoneLanes, 16, 50e6);
    add_rate(names::kBurstDevice, 16, 14e9);
    add_rate(names::kRelay, 256, 60e6);
    add_time({names::kCallMapped, kKernel, 16}, 1.6e-6);
    add_time({names::kCallDevice, kKernel, 16}, 2e-6);
    add_time({names::kClientTrip, kKernel, 16, 50}, 200e-6);
    add_time({names::kClientTrip, kKernel, 16, 99}, 2e-3);
    report.add({names::kSilentCpu, kKernel}, Unit::count, {worse});
    report.add({names::kFirstRecord, kKernel}, Unit::seconds, {1e-3, 1e-3, 10e-3 * worse});
    EXPECT_THAT(verdicts(report, kOfTheBus), Each(worse < 1 ? "met" : "missed"));
  }
}

TEST(Table, GivesTheMedianItsSpreadAndThePayload) {
  Report report;
  report.add({names::kRingToReader, kKernel, 64}, Unit::records_per_second, {90e6, 125e6, 100e6});
  EXPECT_THAT(as_table(report),
              ContainsRegex("ring-to-reader +kernel +64 B +100 M records/s +90.0 - 125 +6.40 GB/s\n"));
}

}  // namespace
}  // namespace perdix::bench
