// The product's writer and reader under the C++ memory model. Each promise is checked as the source has it, and then
// with one order weakened, where the checker has to find the failure that the order is there to prevent.
//
// The model has one flat memory. It knows nothing of PTX's scopes, of the bus, or of whether __syncwarp keeps its
// promise. Relacy's loads go back two stores at most (one, but for a random search) and never see a later store.
#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "model/scenarios.hpp"

namespace perdix::model {
namespace {

using Start = Traffic::Start;
using Kind = Traffic::Kind;
using Reading = Traffic::Reading;
using Weakenings = std::vector<Weakening>;

// Lengths of records, in a ring of 2048 bytes.
constexpr unsigned kOneBlock = 20;
constexpr unsigned kTwoBlocks = 150;
constexpr unsigned kThreePieces = 400;

// For short executions, and for long ones.
constexpr Search kMany = at_random(20'000);
constexpr Search kFew = at_random(2'000);

/// A GPU's `fetch_add` is relaxed. Its other orders are the host's: see ThePtxHasTheOrdersThatAreChecked.
constexpr Weakening kAsOnAGpu{Access::add};

void expect(const Subject& subject, Search search, const Weakenings& weakenings, std::string_view failure) {
  const Verdict verdict = check(subject, search, weakenings);
  EXPECT_EQ(verdict.failure, failure) << verdict.trace;
  std::cout << verdict.executions << " executions\n";
}

void expect_holds(const Subject& subject, Search search) { expect(subject, search, {}, ""); }

void expect_holds(const Traffic& plan, Search search) {
  expect(traffic(plan), search, plan.side == Side::gpu ? Weakenings{kAsOnAGpu} : Weakenings{}, "");
}

void expect_fails(const Traffic& plan, Search search, Weakening weakening, std::string_view failure) {
  expect(traffic(plan), search, plan.side == Side::gpu ? Weakenings{kAsOnAGpu, weakening} : Weakenings{weakening},
         failure);
}

Traffic one_record(Side side) {
  return {side, {{{kOneBlock}}}, Start::empty, side == Side::host ? Reading::sleeping : Reading::polling};
}
Traffic two_sleepers() { return {Side::host, {{{kOneBlock}}, {{kOneBlock}}}, Start::empty, Reading::sleeping}; }
Traffic one_on_a_full_ring(Side side) { return {side, {{{kTwoBlocks}}}, Start::full}; }
Traffic two_on_a_full_ring(Side side) { return {side, {{{kTwoBlocks}}, {{kOneBlock}}}, Start::full}; }
Traffic two_that_drop(Side side, Start start) {
  return {side, {{{kTwoBlocks}}, {{kOneBlock}}}, start, Reading::polling, 0};
}
Traffic group_on_a_full_ring() {
  return {Side::gpu, {{{kOneBlock, 40}, 0b011}, {{kOneBlock, 5}, 0b011}, {{kTwoBlocks, kOneBlock}}}, Start::full};
}

/// Three writers, who go round the ring twice.
Traffic laps(Side side, Reading reading, Word patience) {
  return {side,
          {{{kOneBlock, kThreePieces, kTwoBlocks, kOneBlock, kTwoBlocks}},
           {{kTwoBlocks, kOneBlock, kOneBlock, kThreePieces, kOneBlock}},
           {{kThreePieces, kTwoBlocks, kOneBlock, kOneBlock, kTwoBlocks}}},
          Start::full,
          reading,
          patience};
}

/// On a GPU, a group of two shares its warp with one more.
Traffic held_by_four(Side side, Kind kind, Word patience) {
  const unsigned group = side == Side::gpu ? 0b011 : 0;
  const unsigned warp = side == Side::gpu ? 0b111 : 0;
  const std::vector<unsigned> lengths(2, kind == Kind::tokens ? 0 : kOneBlock);
  return {.side = side,
          .writers = {{lengths, group, warp}, {lengths, group, warp}, {lengths, 0, warp}, {lengths}},
          .start = Start::full,
          .patience = patience,
          .kind = kind};
}

class Model : public testing::TestWithParam<Side> {};
INSTANTIATE_TEST_SUITE_P(, Model, testing::Values(Side::host, Side::gpu),
                         [](const auto& each) { return each.param == Side::host ? "host" : "gpu"; });

TEST_P(Model, ACommittedRecordArrivesWhole) { expect_holds(one_record(GetParam()), kExhaustive); }

TEST_P(Model, RoomIsReusedOnlyOnceItIsReleased) {
  expect_holds(one_on_a_full_ring(GetParam()), with_preemptions(1));
  expect_holds(two_on_a_full_ring(GetParam()), with_preemptions(0));
  expect_holds(two_on_a_full_ring(GetParam()), kMany);
}

TEST_P(Model, DeliveredPlusDroppedEqualsAttempted) {
  expect_holds(two_that_drop(GetParam(), Start::full), with_preemptions(0));
  expect_holds(two_that_drop(GetParam(), Start::full), kMany);
  expect_holds(laps(GetParam(), Reading::polling, 0), kFew);
  expect_holds(laps(GetParam(), Reading::polling, 20'000), kFew);
}

TEST_P(Model, NothingIsDroppedOnAnEmptyRing) {
  expect_holds(two_that_drop(GetParam(), Start::drained), with_preemptions(1));
  expect_holds(two_that_drop(GetParam(), Start::drained), kMany);
}

TEST_P(Model, WritersThatWaitLoseNothingOverLapsAndChangesOfReader) {
  expect_holds(laps(GetParam(), Reading::replaced, Traffic::kForEver), kFew);
}

TEST_P(Model, AFormatsDefinitionComesBeforeItsRecords) {
  for (const Word patience : {Traffic::kForEver, Word{0}}) {
    expect_holds(held_by_four(GetParam(), Kind::formatted, patience), kFew);
  }
}

TEST_P(Model, CellsAndTokensThatLanesHoldArriveOrAreCounted) {
  for (const Kind kind : {Kind::cells, Kind::tokens}) {
    for (const Word patience : {Traffic::kForEver, Word{0}})
      expect_holds(held_by_four(GetParam(), kind, patience), kFew);
  }
}

TEST(ModelOfWaking, NoWakeUpIsLost) {
  expect_holds(two_sleepers(), with_preemptions(2));
  expect_holds(laps(Side::host, Reading::sleeping, Traffic::kForEver), kFew);
}

TEST(ModelOfLanes, AGroupWritesOneFrameBesideAnotherWriter) { expect_holds(group_on_a_full_ring(), kFew); }

TEST(ModelOfLanes, TwoGroupsOfAWarpNeverBlockEachOther) {
  for (const Word patience : {Traffic::kForEver, Word{0}}) {
    expect_holds({Side::gpu,
                  {{{kOneBlock, kThreePieces}, 0b0011, 0b1111},
                   {{40, kOneBlock}, 0b0011, 0b1111},
                   {{kTwoBlocks, kOneBlock}, 0b1100, 0b1111},
                   {{kTwoBlocks, kOneBlock}, 0b1100, 0b1111}},
                  Start::full,
                  Reading::polling,
                  patience},
                 kFew);
  }
}

TEST(ModelOfOrder, NoRecordFollowsItsStreamsEnd) { expect_holds(closing(), kMany); }

TEST(ModelOfOrder, AKernelsRecordComesBetweenThoseAroundItsLaunch) {
  expect_holds(launching(0), kMany);
  expect_holds(launching(2), kMany);
}

TEST_P(Model, FailsWithoutTheCommitsRelease) {
  expect_fails(one_record(GetParam()), kExhaustive, {Access::store, "commit"}, kRacingRead);
}

TEST_P(Model, FailsWithoutTheCommitsAcquire) {
  expect_fails(one_record(GetParam()), kExhaustive, {Access::load, "commit"}, kRacingRead);
}

TEST_P(Model, FailsWithoutTheTailsRelease) {
  expect_fails(one_on_a_full_ring(GetParam()), with_preemptions(1), {Access::store, "tail"}, kRacingWrite);
}

TEST_P(Model, FailsWithoutTheTailsAcquire) {
  expect_fails(one_on_a_full_ring(GetParam()), with_preemptions(1), {Access::load, "tail"}, kRacingWrite);
}

// On the host, the additions to `room` order the same.
TEST(ModelOfAGpu, FailsWithoutTheLimitsReleaseOrAcquire) {
  for (const Access access : {Access::exchange, Access::load}) {
    expect_fails(two_on_a_full_ring(Side::gpu), kMany, {access, "limit"}, kRacingWrite);
  }
}

TEST_P(Model, FailsWithoutTheOrderOfTheRefreshsTime) {
  for (const Access access : {Access::store, Access::load}) {
    expect_fails(two_that_drop(GetParam(), Start::drained), kMany, {access, "refreshed_at"}, kNeedlessDrop);
  }
}

TEST(ModelOfWaking, FailsWithoutEitherFence) {
  for (const std::string_view side : {"reader", "writer"}) {
    expect_fails(two_sleepers(), with_preemptions(2), {Access::fence, side}, kDeadlock);
  }
}

TEST(ModelOfLanes, FailsIfLanesDoNotSynchronizeAroundTheirStores) {
  for (const Traffic& plan : {group_on_a_full_ring(), held_by_four(Side::gpu, Kind::cells, Traffic::kForEver),
                              held_by_four(Side::gpu, Kind::tokens, Traffic::kForEver)}) {
    const Verdict verdict = check(traffic(plan), kFew, {kAsOnAGpu, {Access::sync, "write_frame"}});
    EXPECT_THAT(verdict.failure, testing::AnyOf(kRacingRead, kRacingWrite));
  }
}

TEST(ModelOfOrder, FailsIfTheHostsTicketsAreRelaxed) { expect(closing(), kMany, {kAsOnAGpu}, kAfterTheEnd); }

TEST(ModelOfAGpu, ThePtxHasTheOrdersThatAreChecked) {
  const std::map<int, std::string> in_ptx{
      {__ATOMIC_RELAXED, "relaxed"}, {__ATOMIC_ACQUIRE, "acquire"}, {__ATOMIC_RELEASE, "release"}};
  std::ifstream source(PERDIX_PORTABLE_HEADER);
  int functions = 0;
  for (std::string line; std::getline(source, line);) {
    if (!line.starts_with("PERDIX_PTX_")) continue;
    const std::size_t start = line.find('(') + 1;
    const std::string name = line.substr(start, line.find(',') - start);
    const std::optional<int> order = host_order_of(name);
    ASSERT_TRUE(order) << name << " is new to the model";
    EXPECT_THAT(line, testing::HasSubstr(in_ptx.at(*order) + (name.ends_with("_shared") ? ".sys." : ".gpu.")));
    ++functions;
  }
  EXPECT_EQ(functions, 7);
}

}  // namespace
}  // namespace perdix::model
