// A flood gives way before the quiet streams of its own log.
#include <random>

#include "history/fixture.hpp"

namespace perdix::history {
namespace {

using testing::Each;
using testing::Not;

constexpr Key kLoss{1, 1};
constexpr Key kDebug{1, 2};
constexpr Key kInfo{1, 3};

class Spared : public History {
 protected:
  void SetUp() override {
    cap = 4 << 20;
    reopen();
    open(kLoss, "loss");
    open(kDebug, "debug");
  }

  static std::string record(Key key, u64 number) {
    std::string text = std::to_string(key.stream) + ":" + std::to_string(number);
    text.resize(key == kLoss ? 20 : key == kInfo ? 1500 : 16'000, '.');
    return text;
  }

  /// One batch for each step.
  void steps(int count, const std::vector<Key>& keys = {kLoss, kDebug}) {
    for (int step = 0; step < count; ++step) {
      for (const Key key : keys) add(key, record(key, written[key]++));
      commit(keys.front().producer);
      texts.clear();
      ASSERT_LE(store->counters().disk_bytes, cap);
    }
  }

  /// Checks that each record comes once and in order, or is in an exact gap.
  struct Reader {
    Reader(const Store& store, const std::vector<Key>& keys) : cursor(store) {
      for (const Key key : keys) cursor.add(key, {});
    }

    /// False once it has caught up.
    bool step() {
      cursor.notice(1);
      cursor.notice(2);
      const auto event = cursor.next();
      if (!event) return false;
      u64& next = seen[event->key];
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
        EXPECT_TRUE(frames->bytes == record(event->key, next++)) << next;
        EXPECT_GE(event->time, std::exchange(time, event->time));
      } else if (const auto* gap = std::get_if<streams::Gap>(&event->what)) {
        EXPECT_EQ(gap->reason, "expired");
        next += gap->missing.records;
        expired[event->key] += gap->missing.records;
      }
      return true;
    }

    Reader& read_all() {
      while (step()) {
      }
      return *this;
    }

    Cursor cursor;
    u64 time = 0;
    std::map<Key, u64> seen;
    std::map<Key, u64> expired;
  };

  /// How many of the stream's records have expired.
  u64 expired(Key key, const Store& from) {
    Reader reader(from, {key});
    EXPECT_EQ(reader.read_all().seen[key], written[key]);
    return reader.expired[key];
  }
  u64 expired(Key key) { return expired(key, *store); }

  void compress_all() {
    while (const auto item = store->compression_queue().take()) {
      const auto [producer, number, edition] = *item;
      const SegmentName name{folder.path(), producer, number, edition};
      Compression compression(name);
      if (compression.write(false)) store->keep_compressed(name, compression.publish());
    }
  }

  void restore(const std::map<std::string, std::string>& all) const {
    for (const auto& [path, contents] : all) os::replace_file(folder.path() / path, contents);
  }

  std::map<Key, u64> written;
};

TEST_F(Spared, AQuietStreamOutlivesItsOwnProducersFloodInAFewFiles) {
  steps(3000);
  for (int pass = 0; pass < 2; ++pass, reopen(true)) {
    EXPECT_EQ(expired(kLoss), 0);
    EXPECT_EQ(expired(kLoss, Store(folder.path(), Store::ReadOnly{})), 0);
    EXPECT_THAT(written[kDebug] - expired(kDebug), testing::AllOf(testing::Gt(180), testing::Lt(260)));
    EXPECT_LT(store->logs().at(1).segments.size(), 30);
    u64 used = kDiskBlockBytes;
    for (const auto& [path, contents] : files()) used += on_disk(contents.size());
    EXPECT_EQ(store->counters().disk_bytes, used);
  }
}

TEST_F(Spared, SoDoesOneThatEndedBeforeTheFloodBegan) {
  steps(2000, {kLoss});
  writer().end(kLoss.stream, {.reason = "diverged"}, ++time);
  steps(600, {kDebug});
  reopen(true);
  EXPECT_EQ(expired(kLoss), 0);
  EXPECT_THAT(read({kLoss}).back(), HasSubstr("diverged"));
}

TEST_F(Spared, ItAlsoOutlivesOtherProducersFloodsAfterItsOwnHasEnded) {
  steps(500);
  finish();
  for (u64 producer = 2; producer < 8; ++producer) {
    open({producer, 1}, "other");
    steps(200, {{producer, 1}});
    finish(producer);
  }
  EXPECT_EQ(expired(kDebug), 500);
  EXPECT_EQ(expired(kLoss), 0);
}

TEST_F(Spared, OneThatOutgrowsItsRoomLosesOnlyItsOldestAndTakesNoQuieterOneAlong) {
  open(kInfo, "info");
  for (int round = 0; round < 12; ++round) {
    steps(200, {kLoss, kInfo, kDebug});
    if (round % 3 == 0) reopen(true);
  }
  EXPECT_EQ(expired(kLoss), 0);
  EXPECT_THAT(written[kInfo] - expired(kInfo), testing::AllOf(testing::Gt(300), testing::Lt(700)));
  EXPECT_GT(written[kDebug] - expired(kDebug), 150);
}

TEST_F(Spared, ManySmallStreamsAreAFloodTooAndGoOldestFirst) {
  cap = kSmallestCap;
  reopen(true);
  constexpr u32 kLast = 4000;
  for (u32 id = 10; id <= kLast; ++id) {
    writer().open(id, {"request/" + std::to_string(id)});
    add({1, id}, std::string(100 + id % 300, 'r'));
    writer().end(id, {}, ++time);
    if (id % 10 == 0) add(kLoss, record(kLoss, written[kLoss]++));
    commit();
    store->take_changes();
  }
  const Lines before = names();
  ASSERT_GT(before.size(), 700);
  for (int pass = 0; pass < 2; ++pass, reopen(true)) {
    EXPECT_EQ(expired(kLoss), 0);
    EXPECT_EQ(names(), before);
    EXPECT_EQ(store->find({1, 10}), nullptr);
    for (u32 id = kLast - 600; id <= kLast; ++id) ASSERT_EQ(read({{1, id}}).front().size(), 100 + id % 300) << id;
  }
}

TEST_F(Spared, EqualFloodsExpireTogether) {
  std::vector<Key> keys{kLoss, kDebug};
  for (u32 id = 10; id < 30; ++id) open(keys.emplace_back(Key{1, id}), "debug" + std::to_string(id));
  steps(60, keys);
  EXPECT_EQ(expired(kLoss), 0);
  for (u32 id = 10; id < 30; ++id) EXPECT_EQ(expired({1, id}), expired(kDebug));
}

TEST_F(Spared, ReadersAtAnyPaceGetEveryQuietRecordInOrder) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): so that a failure can be repeated.
  open(kInfo, "info");
  open({2, 1}, "elsewhere");  // A reader of two logs lets go of each one's file in turn.
  std::deque<Store> snapshots;
  std::deque<Reader> readers;
  std::deque<std::pair<Reader, std::map<Key, u64>>> of_snapshots;
  for (int round = 0; round < 1500; ++round) {
    steps(1, {kLoss, kInfo, kDebug});
    if (round % 20 == 0) steps(1, {{2, 1}});
    if (round % 700 == 699) compress_all();
    if (round % 150 == 0) {
      const std::vector<Key> keys =
          round % 300 == 0 ? std::vector{kLoss, Key{2, 1}} : std::vector{kLoss, kInfo, kDebug};
      readers.emplace_back(*store, keys);
      of_snapshots.emplace_back(Reader(snapshots.emplace_back(folder.path(), Store::ReadOnly{}), keys), written);
    }
    for (std::size_t i = 0; i < readers.size(); ++i) {
      for (u64 turns = random() % (1 + i * i) == 0 ? 4 : 0; turns != 0; --turns) readers[i].step();
      if (random() % (2 + i) == 0) of_snapshots[i].first.step();
    }
  }
  for (Reader& reader : readers) {
    for (const auto& [key, seen] : reader.read_all().seen) EXPECT_EQ(seen, written[key]);
    EXPECT_EQ(reader.expired[kLoss], 0);
  }
  for (auto& [reader, then] : of_snapshots) {
    EXPECT_GE(reader.read_all().seen[kLoss], then[kLoss]);
    EXPECT_EQ(reader.expired[kLoss], 0);
  }
  EXPECT_GT(expired(kInfo), 0);
}

TEST_F(Spared, AKillBeforeOrAfterTheSummaryLosesAndRepeatsNothing) {
  for (int kills = 0; kills < 6;) {
    // The cap is lowered with no write, so that the files differ only by what gives way.
    cap = 8 << 20;
    reopen(true);
    steps(300);
    reopen(true);
    std::map<std::string, std::string> before = files();
    cap = 4 << 20;
    reopen(true);
    const std::map<std::string, std::string> after = files();
    store.reset();
    const bool has_summary = ++kills % 2 == 0;
    std::erase_if(before, [&](const auto& file) {
      return after.contains(file.first) && (has_summary || file.first.find("summary") == std::string::npos);
    });
    restore(before);
    cap = 8 << 20;
    reopen(true);
    EXPECT_EQ(expired(kLoss), 0);
    const Log& log = store->logs().at(1);
    EXPECT_EQ(files().size(), 2 * log.segments.size() + (log.expired_through != 0 ? 2 : 1));
  }
}

TEST_F(Spared, WithNoSummaryLeftItsThinnedSegmentsStillRead) {
  steps(1000);
  store.reset();
  for (const FileKind kind : {FileKind::summary, FileKind::summary_copy})
    std::filesystem::remove(segment(0).path(kind));
  reopen(true);
  EXPECT_EQ(expired(kLoss), 0);
}

TEST_F(Spared, ADamagedChunkIsAnExactGapWhereverItsNeighboursGo) {
  steps(100);
  std::string first = os::read_file(segment(1).path());
  first[first.find(record(kLoss, 3))] = '!';
  os::replace_file(segment(1).path(), first);
  steps(400);
  const Lines lines = read({kLoss});
  ASSERT_EQ(lines.size(), 500);
  EXPECT_EQ(lines[3], "1 record (20 bytes) damaged");
  EXPECT_EQ(lines[4], record(kLoss, 4));
}

TEST_F(Spared, RemovingOneErasesItFromWhereItHasGone) {
  steps(1000);
  writer().end(kLoss.stream, {}, ++time);
  commit();
  remove({kLoss});
  steps(300, {kDebug});
  for (const auto& [path, contents] : files()) {
    EXPECT_THAT((std::array{contents.find("loss"), contents.find(record(kLoss, 5))}), Each(std::string::npos)) << path;
  }
}

TEST_F(Spared, ARemovedFloodsRoomComesBackBeforeAQuietStreams) {
  steps(200);
  writer().end(kDebug.stream, {}, ++time);
  commit();
  remove({kDebug});
  open({2, 1}, "other");
  steps(300, {{2, 1}});
  EXPECT_GT(store->logs().at(1).expired_through, 0);
  EXPECT_EQ(expired(kLoss), 0);
}

TEST_F(Spared, DropsInWhatHasExpiredAreStillTold) {
  std::optional<Cursor> follower(*store);
  follower->add(kDebug, {});
  for (u64 drops = 1; drops <= 3; ++drops) {
    writer().note_drops(kDebug.stream, drops % 2, {drops, 10 * drops}, ++time);
    steps(5);
    if (drops != 1) continue;
    ASSERT_THAT(drain(*follower), testing::Contains("1 record (10 bytes) dropped"));
  }
  steps(400);
  follower->notice(1);
  EXPECT_THAT(drain(*follower), testing::Contains("4 records (40 bytes) dropped"));
  follower.reset();
  for (int pass = 0; pass < 2; ++pass, reopen(true)) {
    const Lines lines = read({kDebug});
    EXPECT_EQ(lines.at(0), "5 records (50 bytes) dropped");
    EXPECT_THAT(lines.at(1), testing::EndsWith("expired"));
    EXPECT_THAT(Lines(lines.begin() + 1, lines.end()), Each(Not(HasSubstr("dropped"))));
  }
}

}  // namespace
}  // namespace perdix::history
