// What keeps a log of very many streams small: their states share their parts, and its summary is brief.
#include "history/fixture.hpp"
#include "streams/json.hpp"

namespace perdix::history {
namespace {

constexpr u32 kStreams = 3000;

class ManyStreams : public History {
 protected:
  void SetUp() override {
    segment_bytes = 256 << 10;
    reopen();
  }

  /// They have more kinds of labels, ends and decodings than are shared at a time.
  static streams::Info expected(u32 id) {
    streams::Info info{.key = {1, id}, .stored = {1, 5}, .updated = id};
    info.definition = {"request/" + std::string(id % 30, 'n') + std::to_string(id), 1, {}, id};
    if (id % 5 != 0) info.definition.labels = {{"", std::string(1, '\0')}, {"user", std::to_string(id % 40)}};
    if (id % 7 == 0) info.definition.imported = {"node" + std::to_string(id % 3), id};
    info.ending = {id % 11 == 0, std::string(id % 19, 'r'), id % 4 == 0 ? std::optional<int>(id % 3) : std::nullopt};
    const Decoding decoding{{id % 2}, {std::string(1 + id % 23, 's')}, id % 3 == 0};
    const streams::Tokens tokens{id % 2, decoding, id % 13 == 0 ? "held" : "", id, id + 1, id + 2, id + 3};
    if (id % 2 == 0) info.checkpoint = {.at = 5, .tokens = tokens};
    return info;
  }

  void serve() {
    for (u32 id = 1; id <= kStreams; ++id) {
      const streams::Info info = expected(id);
      writer().open(id, info.definition);
      writer().add(id, "reply", {1, 5}, id);
      if (info.checkpoint) writer().add(id, *info.checkpoint, id);
      writer().end(id, *info.ending, id);
      if (id % 10 == 0) commit();
    }
  }
};

TEST_F(ManyStreams, EachKeepsItsOwnLabelsEndAndCheckpointThoughTheSummaryIsBrief) {
  serve();
  for (int pass = 0; pass < 2; ++pass, reopen(true)) {
    for (u32 id = 1; id <= kStreams; ++id)
      ASSERT_EQ(nlohmann::json(store->info({1, id})), nlohmann::json(expected(id)));
  }
  EXPECT_LT(std::filesystem::file_size(segment(0).path(FileKind::summary)), 1000);
}

TEST_F(ManyStreams, ASegmentOrItsIndexCanGoAndBothTogetherLeaveAStreamThatSaysSo) {
  serve();
  store.reset();
  std::filesystem::remove(segment(1).path());
  std::filesystem::remove(segment(2).index_path());
  reopen(true);
  EXPECT_EQ(names().size(), kStreams);
  EXPECT_THAT(read({{1, 1}}), testing::Contains("1 record (5 bytes) damaged"));

  std::filesystem::remove(segment(1).index_path());
  reopen(true);
  const Names::Run& last = *std::prev(store->names().end());
  EXPECT_THAT(last.stream->name(), testing::StartsWith("unnamed/"));
  EXPECT_THAT(read({last.key}), ElementsAre(HasSubstr("damaged"), HasSubstr("lost")));
}

TEST_F(ManyStreams, ThoseThatHaveExpiredKeepTheirCountsAndNoneComesBack) {
  cap = 2 << 20;
  reopen();
  serve();
  store->take_changes();
  const Lines before = names();
  ASSERT_THAT(before.size(), testing::AllOf(testing::Gt(1100), testing::Lt(kStreams)));
  const Key oldest{1, *store->logs().at(1).clipped.rbegin()};
  reopen(true);
  EXPECT_EQ(names(), before);
  EXPECT_THAT(read({oldest}), testing::Contains("1 record (5 bytes) expired"));
  EXPECT_EQ(nlohmann::json(store->info(oldest)), nlohmann::json(expected(oldest.stream)));
}

TEST_F(ManyStreams, TheCensusThatIsKeptUpSparesWhatAFreshOneWould) {
  cap = 4 << 20;
  reopen();
  serve();
  const Key flood{1, kStreams + 1};
  open(flood, "flood");
  for (u32 round = 1; round <= 300; ++round) {
    store_one(flood, std::string(30'000, 'x'));
    if (round % 100 == 0) remove({{1, kStreams - round}});
    store->take_changes();
    const Log& log = store->logs().at(1);
    for (const u64 room : {1'000, 100'000, 300'000, 1'000'000}) {
      ASSERT_EQ(log.census->quiet_groups(room), log.take_census().quiet_groups(room)) << round;
    }
  }
  EXPECT_THAT(read({{1, kStreams}}), testing::Contains("reply"));
  EXPECT_THAT(read({flood}).front(), HasSubstr("expired"));
}

TEST(SegmentRanges, JoinSplitAndStayFewWithoutLosingASegment) {
  SegmentRanges segments;
  for (const u32 number : {7, 3, 5, 4, 6}) segments.add({number, number});
  EXPECT_EQ(segments.ranges().size(), 1);
  segments.remove({5, 5});
  EXPECT_TRUE(segments.contains(4) && !segments.contains(5) && segments.contains(6));
  for (u32 number = 10; number < 200; number += 3) segments.add({number, number});
  EXPECT_EQ(segments.ranges().size(), 16);
  for (u32 number = 10; number < 200; number += 3) EXPECT_TRUE(segments.contains(number));
  segments.remove({0, 199});
  EXPECT_TRUE(segments.empty());
}

}  // namespace
}  // namespace perdix::history
