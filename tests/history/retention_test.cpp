#include <algorithm>
#include <random>

#include "history/fixture.hpp"

namespace perdix::history {
namespace {

constexpr u64 kRecordBytes = 20'000;

class Retained : public History {
 protected:
  void SetUp() override {
    cap = kSmallestCap;
    reopen();
  }

  /// The record of this number, in any stream.
  static std::string record(u64 number) {
    std::string text = std::to_string(number);
    text.resize(kRecordBytes, '.');
    return text;
  }

  void flood(Key key, u64 records) {
    for (u64 i = 0; i < records; ++i) store_one(key, record(written[key]++));
    texts.clear();
  }

  void run(u64 producer, const std::string& name, u64 records) {
    open({producer, 1}, name);
    if (records == 0) store_one({producer, 1}, "tiny");
    flood({producer, 1}, records);
    finish(producer);
  }

  /// As du counts on ext4.
  u64 used() const {
    u64 bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
      if (entry.path().parent_path() == folder.path() && !entry.is_directory()) continue;
      bytes += entry.is_directory() ? 4096 : (entry.file_size() + 4095) / 4096 * 4096;
    }
    return bytes;
  }

  /// A reader of one flood, who checks that each record comes once and in order, or is in an exact gap.
  struct Reader {
    Reader(const Store& store, Key its_key, streams::Position from = {}) : key(its_key), cursor(store), position(from) {
      cursor.add(key, from);
    }

    /// False once it has caught up.
    bool step() {
      cursor.notice(key.producer);
      const auto event = cursor.next();
      if (!event) return false;
      EXPECT_EQ(event->at.chunk, position.chunk);
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
        EXPECT_TRUE(frames->bytes == record(position.before.records)) << position.before.records;
        ++delivered;
      } else if (const auto* gap = std::get_if<streams::Gap>(&event->what)) {
        EXPECT_EQ(gap->reason, "expired");
        EXPECT_EQ(gap->missing.bytes, gap->missing.records * kRecordBytes);
        expired += gap->missing.records;
      } else {
        ++endings;
      }
      position = event->next;
      return true;
    }

    /// The records that it has had or heard of.
    u64 read_all() {
      while (step()) {
      }
      return delivered + expired;
    }

    Key key;
    Cursor cursor;
    streams::Position position;
    u64 delivered = 0;
    u64 expired = 0;
    int endings = 0;
  };

  std::map<Key, u64> written;
};

TEST_F(Retained, FloodsEvictThemselvesAndNoQuietProducer) {
  run(7, "quiet and ended", 0);
  open({8, 1}, "quiet and live");
  store_one({8, 1}, "still here");
  for (const u64 producer : {1, 2, 3}) {
    open({producer, 1}, "flood" + std::to_string(producer));
    for (int i = 0; i < 100; ++i) {
      flood({producer, 1}, 1);
      ASSERT_LE(used(), cap);
      ASSERT_EQ(store->counters().disk_bytes, used());
    }
    EXPECT_GT(used(), cap * 3 / 4);
    finish(producer);
  }
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    EXPECT_THAT(read({{7, 1}}), ElementsAre("tiny", "ended"));
    EXPECT_THAT(read({{8, 1}}), ElementsAre("still here"));
    Reader last(*store, {3, 1});
    EXPECT_EQ(last.read_all(), 100);
    EXPECT_GT(last.delivered, 15);
  }
}

TEST_F(Retained, EndedLogsGoOldestFirstUntilTheyHoldHalf) {
  for (const u64 producer : {9, 8, 7, 6}) run(producer, std::to_string(producer), 9);
  open(kFirst, "live");
  flood(kFirst, 100);
  std::vector<u64> kept;
  for (const u64 producer : {9, 8, 7, 6}) {
    Reader reader(*store, {producer, 1});
    EXPECT_EQ(reader.read_all(), 9);
    EXPECT_EQ(reader.endings, 1);
    kept.push_back(reader.delivered);
  }
  EXPECT_THAT(kept, ElementsAre(0, testing::Lt(9), 9, 9));
}

TEST_F(Retained, ReadersAtAnyPaceGetEachRecordOrAnExactGap) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): so that a failure can be repeated.
  open(kFirst, "first");
  open(kSecond, "second");
  std::deque<Reader> readers;
  for (int round = 0; round < 400; ++round) {
    flood(random() % 8 == 0 ? kSecond : kFirst, 1);
    if (round % 50 == 0) readers.emplace_back(*store, round % 100 == 0 ? kFirst : kSecond);
    for (std::size_t i = 0; i < readers.size(); ++i) {
      if (random() % (1 + 4 * i * i) == 0) readers[i].step();
    }
  }
  finish();
  for (Reader& reader : readers) {
    EXPECT_EQ(reader.read_all(), written[reader.key]);
    EXPECT_EQ(reader.endings, 1);
  }
  EXPECT_GT(readers.back().expired, 0);
  Reader first(*store, kFirst);
  Reader second(*store, kSecond);
  EXPECT_EQ(first.read_all() + second.read_all(), 400);
  EXPECT_EQ(store->counters().expired.records, first.expired + second.expired);
}

TEST_F(Retained, TheGapIsExactAfterAKillAndWithoutADaemon) {
  open(kFirst, "first");
  flood(kFirst, 10);
  const streams::Position bookmark = store->find(kFirst)->end;
  const Store snapshot(folder.path(), Store::ReadOnly{});
  flood(kFirst, 90);
  Reader overtaken(snapshot, kFirst);
  EXPECT_EQ(overtaken.read_all(), 10);
  EXPECT_EQ(overtaken.expired, 10);

  const std::map<std::string, std::string> before = files();
  const Store elsewhere(folder.path(), Store::ReadOnly{});
  EXPECT_EQ(Reader(elsewhere, kFirst, bookmark).read_all(), 90);
  EXPECT_TRUE(files() == before);
  reopen(true);
  Reader resumed(*store, kFirst, bookmark);
  EXPECT_EQ(resumed.read_all(), 90);
  EXPECT_GT(resumed.expired, 30);
}

TEST_F(Retained, ASegmentThatSomeoneDeletesIsDamageAlsoNextToExpiredOnes) {
  open(kFirst, "first");
  flood(kFirst, 100);
  const u64 expired = store->find(kFirst)->expired.before.records;
  std::filesystem::remove(segment(store->logs().at(1).segments.begin()->first).path());
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    const Lines lines = read({kFirst});
    EXPECT_EQ(lines.at(0), describe(streams::Gap{"expired", {expired, expired * kRecordBytes}}));
    EXPECT_EQ(lines.at(1), "4 records (80000 bytes) damaged");
    EXPECT_TRUE(lines.at(2) == record(expired + 4));
  }
}

TEST_F(Retained, ALiveStreamWithNoChunkLeftKeepsItsStateThroughAKillAndABadSummary) {
  open(kFirst, "job");
  writer().add(1, streams::Checkpoint{.columns = 81, .rows = 25}, ++time);
  writer().note_drops(1, 0, {3, 30}, time);
  add(kFirst, std::string(900'000, 'x'));
  writer().commit({{0, 4096}, {5, 8192}});
  open({2, 1}, "other");
  flood({2, 1}, 10);
  ASSERT_THAT(store->logs().at(1).segments, IsEmpty());

  for (const FileKind spoilt : {FileKind::summary, FileKind::summary_copy}) {
    const std::string intact = os::read_file(segment(0).path(spoilt));
    os::replace_file(segment(0).path(spoilt), intact.substr(0, intact.size() - 1));
    reopen(true);
    os::replace_file(segment(0).path(spoilt), intact);
    const streams::Info info = store->info(kFirst);
    EXPECT_EQ(info.title(), "job");
    EXPECT_EQ(info.stored, (Count{1, 900'000}));
    EXPECT_EQ(info.dropped, (Count{3, 30}));
    EXPECT_EQ(info.checkpoint.value().columns, 81);
    EXPECT_EQ(store->logs().at(1).ring_positions, (std::map<u32, u64>{{0, 4096}, {5, 8192}}));
  }
  store_one(kFirst, "later");
  EXPECT_THAT(read({kFirst}), ElementsAre("3 records (30 bytes) dropped", "1 record (900000 bytes) expired", "later"));
}

TEST_F(Retained, TheCapHoldsForHundredsOfLiveProducers) {
  cap = 8 << 20;
  reopen();
  for (u64 producer = 1; producer <= 200; ++producer) open({producer, 1}, std::to_string(producer));
  for (int round = 0; round < 5; ++round) {
    for (u64 producer = 1; producer <= 200; ++producer) flood({producer, 1}, 1);
    ASSERT_LE(used(), cap);
  }
  EXPECT_GT(used(), cap * 3 / 4);
  for (u64 producer = 1; producer <= 200; ++producer) ASSERT_EQ(Reader(*store, {producer, 1}).read_all(), 5);
}

TEST_F(Retained, TinyLogsCountAsTheDiskCountsThemAndLeaveNothingInMemory) {
  for (u64 producer = 1; producer <= 400; ++producer) {
    run(producer, "job" + std::to_string(producer), 0);
    finish(1000 + producer);  // A producer that opens no stream.
    store->take_changes();
  }
  EXPECT_LE(used(), cap);
  EXPECT_GT(used(), cap * 3 / 4);
  EXPECT_THAT(read({{400, 1}}), ElementsAre("tiny", "ended"));
  EXPECT_EQ(store->find({1, 1}), nullptr);
  EXPECT_LT(store->logs().size(), 100);
  EXPECT_LT(names().size(), 100);
}

TEST_F(Retained, AProducerOfEverNewStreamsLeavesOnlyTheLastOnesInMemory) {
  std::optional<Cursor> follower(*store);
  for (u32 id = 1; id <= 400; ++id) {
    open({1, id}, "request" + std::to_string(id));
    writer().add(id, texts.emplace_back(record(0)), {1, kRecordBytes}, ++time);
    writer().end(id, {}, time);
    commit();
    follower->add({1, id}, {});
    ASSERT_EQ(drain(*follower).size(), 2);
    store->take_changes();
  }
  EXPECT_LT(store->logs().at(1).streams.size(), 100);
  follower.reset();
  for (int pass = 0; pass < 2; ++pass, reopen(true)) EXPECT_LT(store->logs().at(1).streams.size(), 100);
}

TEST_F(Retained, AStreamThatIsRemovedUnderAReaderStaysUntilItHasBeenTold) {
  run(1, "first", 20);
  std::optional<Reader> reader(std::in_place, *store, kFirst);
  reader->step();
  remove({kFirst});
  store->take_changes();
  EXPECT_EQ(used(), 0);
  EXPECT_EQ(reader->read_all(), 20);
  EXPECT_GT(reader->expired, 10);
  EXPECT_EQ(reader->endings, 1);
  EXPECT_EQ(store->find(kFirst), nullptr);
  run(2, "second", 0);
  EXPECT_THAT(store->logs(), ElementsAre(testing::Key(2)));
}

TEST_F(Retained, AnEarlierRunOutlivesALaterOneAndNeverPassesForIt) {
  run(1, "job", 0);
  for (u64 producer = 2; producer < 14; ++producer) run(producer, producer == 2 ? "job" : "other", 50);
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    EXPECT_EQ(store->info({1, 1}).title(), "job@1");
    EXPECT_EQ(store->info({2, 1}).title(), "job");
    EXPECT_THAT(read({{1, 1}}), ElementsAre("tiny", "ended"));
    EXPECT_THAT(read({{2, 1}}), ElementsAre("50 records (1000000 bytes) expired", "ended"));
    EXPECT_LE(used(), cap);
  }

  // Both go in their turn.
  for (u64 producer = 14; producer < 200; ++producer) run(producer, "small" + std::to_string(producer), 0);
  EXPECT_FALSE(store->names().contains("job"));
  EXPECT_LE(used(), cap);
}

TEST_F(Retained, AStartWithALowerCapKeepsToIt) {
  cap = 8 << 20;
  reopen();
  run(7, "quiet", 0);
  run(2, "ended", 100);
  open(kFirst, "live");
  flood(kFirst, 200);
  cap = kSmallestCap;
  reopen(true);
  EXPECT_LE(used(), cap);
  EXPECT_THAT(read({{7, 1}}), ElementsAre("tiny", "ended"));
  EXPECT_EQ(Reader(*store, {2, 1}).read_all(), 100);
  EXPECT_EQ(Reader(*store, kFirst).read_all(), 200);
}

TEST_F(Retained, AKillBetweenTheFirstCopyAndItsSummaryLeavesNoCopy) {
  open(kFirst, "first");
  flood(kFirst, 10);
  ASSERT_EQ(store->logs().at(1).expired_through, 0);
  std::filesystem::copy_file(segment(0).path(FileKind::summary), segment(0).path(FileKind::summary_copy));
  reopen(true);
  EXPECT_FALSE(std::filesystem::exists(segment(0).path(FileKind::summary_copy)));
  EXPECT_EQ(Reader(*store, kFirst).read_all(), 10);
}

TEST_F(Retained, AKillBetweenTheSummaryAndTheDeletionBringsNothingBack) {
  open(kFirst, "first");
  flood(kFirst, 10);
  const std::string first = os::read_file(segment(1).path());
  flood(kFirst, 90);
  os::replace_file(segment(1).path(), first);
  reopen(true);
  EXPECT_FALSE(std::filesystem::exists(segment(1).path()));
  EXPECT_EQ(Reader(*store, kFirst).read_all(), 100);
}

}  // namespace
}  // namespace perdix::history
