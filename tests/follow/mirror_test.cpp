#include "history/mirror.hpp"

#include <list>
#include <numeric>

#include "feed/feed.hpp"
#include "follow/slow_disk.hpp"
#include "history/batch.hpp"
#include "history/fixture.hpp"

namespace perdix::history {
namespace {

using namespace std::chrono_literals;

/// Follows every stream of a history, on a clock of its own.
class Follower {
 public:
  explicit Follower(const os::Path& root)
      : mirror(root, now_),
        feed_(mirror.store(), {.patterns = {"**@*"}, .may_be_empty = true, .follow = protocol::Follow::forever}) {}

  void look(os::Clock::duration later = 2s) { feed_.notice(mirror.catch_up(now_ += later)); }

  /// Up to that many messages.
  void read(std::size_t most, const std::function<void(const streams::Event&)>& take) {
    for (std::optional<protocol::Message> message; most-- != 0 && (message = feed_.next());) {
      if (const auto* event = std::get_if<streams::Event>(&*message)) take(*event);
    }
  }

  Lines news(int looks = 3) {
    Lines lines;
    for (; looks > 0; --looks) {
      look();
      read(~0U, [&](const streams::Event& event) {
        if (const auto* frames = std::get_if<streams::Frames>(&event.what)) lines.emplace_back(frames->bytes);
        if (const auto* gap = std::get_if<streams::Gap>(&event.what)) lines.push_back(describe(*gap));
        if (const auto* ending = std::get_if<streams::Ending>(&event.what)) lines.push_back(describe(*ending));
      });
    }
    return lines;
  }

 private:
  os::Clock::time_point now_;

 public:
  Mirror mirror;

 private:
  feed::Feed feed_;
};

class Mirrored : public History {
 protected:
  /// As a daemon leaves it that is killed in the middle of a write.
  void tear_batch(Key key) {
    const Log& log = store->logs().at(key.producer);
    const SegmentName name{folder.path(), key.producer, log.last_segment};
    const streams::Position end = store->find(key)->end;
    Batch batch({key.producer, name.number, log.size_of(name.number)});
    batch.add({.stream = key.stream, .sequence = end.chunk, .before = end.before, .records = 1, .bytes = 4}, "torn");
    batch.write_to(os::open_file(name.path(), O_WRONLY), name.path());
  }

  /// Overwrites the text with zeros, and returns what puts it back.
  std::function<void()> hold_back(const std::string& text, u32 number = 1) const {
    const os::Path path = segment(number).path();
    const u64 offset = os::read_file(path).find(text);
    os::write_at(os::open_file(path, O_WRONLY), offset, std::string(text.size(), '\0'), path);
    return [=] { os::write_at(os::open_file(path, O_WRONLY), offset, text, path); };
  }

  static constexpr int kLooksUntilDamage = (Mirror::kLongestDelay / 2s) + 5;
};

TEST_F(Mirrored, AHoleIsWaitedForThoughTheIndexAndTheNextSegmentHaveCome) {
  open(kFirst, "a");
  store_one(kFirst, "first");
  Follower early(folder.path());
  store_one(kFirst, "second");
  writer().seal_segment();
  store_one(kFirst, "third");
  finish();
  const auto arrive = hold_back("second");
  Follower late(folder.path());
  EXPECT_THAT(read(Store(folder.path(), Store::ReadOnly{}), {kFirst}), ElementsAre("first"));
  for (Follower* each : {&early, &late}) EXPECT_THAT(each->news(), ElementsAre("first"));
  arrive();
  for (Follower* each : {&early, &late}) EXPECT_THAT(each->news(), ElementsAre("second", "third", "ended"));
}

TEST_F(Mirrored, AHoleThatStaysIsAnExactGapButNotWhileItsHostIsSilent) {
  open(kFirst, "a");
  Follower follower(folder.path());
  store_one(kFirst, "first");
  store_one(kFirst, "second");
  hold_back("first");
  follower.mirror.set_silent(true);
  EXPECT_THAT(follower.news(4 * kLooksUntilDamage), IsEmpty());
  follower.mirror.set_silent(false);
  EXPECT_THAT(follower.news(kLooksUntilDamage), ElementsAre("1 record (5 bytes) damaged", "second"));
  store_one(kFirst, "third");
  EXPECT_THAT(follower.news(), ElementsAre("third"));
}

TEST_F(Mirrored, DamageThatTheLogHasLongLeftBehindHidesNothing) {
  open(kFirst, "a");
  store_one(kFirst, "first");
  store_one(kFirst, "second");
  time += std::chrono::nanoseconds(1min).count();
  store_one(kFirst, "third");
  hold_back("first");
  EXPECT_THAT(Follower(folder.path()).news(), ElementsAre("1 record (5 bytes) damaged", "second", "third"));
}

TEST_F(Mirrored, ATornBatchIsNeverReadHoweverOldAndTheNextDaemonWritesOn) {
  open(kFirst, "a");
  store_one(kFirst, "first");
  tear_batch(kFirst);
  EXPECT_FALSE(Store(folder.path(), Store::ReadOnly{}).logs().at(kFirst.producer).is_delayed);
  std::filesystem::last_write_time(segment(1).path(), std::filesystem::last_write_time(segment(1).path()) - 1h);
  Follower follower(folder.path());
  EXPECT_THAT(follower.news(2 * kLooksUntilDamage), ElementsAre("first"));
  reopen(true);
  store_one(kFirst, "second");
  EXPECT_THAT(follower.news(), ElementsAre("second"));
}

TEST_F(Mirrored, ATornBatchThatTheNextDaemonKeepsReadsAsItDoesThere) {
  open(kFirst, "a");
  Follower follower(folder.path());
  tear_batch(kFirst);
  EXPECT_THAT(follower.news(), IsEmpty());
  reopen(false);
  finish();
  EXPECT_THAT(read({kFirst}), ElementsAre("torn", HasSubstr("damaged"), "ended"));
  EXPECT_EQ(follower.news(), read({kFirst}));
}

TEST_F(Mirrored, ALogThatComesAfterALaterOneIsNotPassedOver) {
  writer(1).open(1, {.name = "early", .opened = 10});
  store_one(kFirst, "first");
  writer(2).open(1, {.name = "late", .opened = 20});
  commit(2);
  const auto arrive = hold_back("early");
  Follower follower(folder.path());
  arrive();
  EXPECT_THAT(follower.news(), ElementsAre("first"));
}

TEST_F(Mirrored, WhatIsRemovedBetweenTwoLooksIsACountedGap) {
  open(kFirst, "a");
  Follower follower(folder.path());
  store_one(kFirst, "first");
  finish();
  remove({kFirst});
  EXPECT_THAT(follower.news(), ElementsAre("1 record (5 bytes) expired", HasSubstr("left history")));
  EXPECT_THAT(follower.mirror.store().logs(), IsEmpty());
}

TEST_F(Mirrored, SoAreStreamsThatCameAndWereForgottenMeanwhile) {
  cap = 256 << 10;
  reopen();
  Follower follower(folder.path());
  constexpr u64 kLogs = 40;
  for (u64 producer = 1; producer <= kLogs; ++producer) {
    open({producer, 1}, "job" + std::to_string(producer));
    store_one({producer, 1}, std::string(20'000, 'x'));
    finish(producer);
  }
  ASSERT_LT(list_logs(folder.path()).size(), kLogs);
  const Lines lines = follower.news();
  EXPECT_EQ(
      std::ranges::count(lines, "1 record (20000 bytes) expired") + std::ranges::count(lines, std::string(20'000, 'x')),
      kLogs);
}

TEST_F(Mirrored, LooksComeSoonAfterAChangeAndBackOffAndEndedLogsGetNone) {
  open(kFirst, "a");
  Follower follower(folder.path());
  auto pause_after = [&, now = os::Clock::time_point{}](os::Clock::duration later) mutable {
    follower.look(later);
    return follower.mirror.due() - (now += later);
  };
  store_one(kFirst, "first");
  EXPECT_LE(pause_after(1s), 100ms);
  EXPECT_EQ(pause_after(1min), 1s);
  finish();
  pause_after(1s);
  EXPECT_FALSE(follower.mirror.has_unfinished_logs());
}

/// A history that grows, is compressed and expires, and whose daemon is killed now and then.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter.
class Replayed : public Mirrored, public testing::WithParamInterface<int> {
 protected:
  struct Progress {
    u64 records = 0;
    u64 bytes = 0;
    int ends = 0;
  };

  struct Checked {
    explicit Checked(const os::Path& root) : follower(root) {}

    Follower follower;
    std::map<Key, Progress> seen;
    Key first_new;
  };

  /// Each stream is a flood or quiet.
  static std::string text_of(Key key, u64 record) {
    return std::to_string(key.producer) + "/" + std::to_string(key.stream) + ":" + std::to_string(record) +
           std::string(key.stream == 1 ? 1500 + (record * 397 % 3000) : 0, 'x');
  }

  void check(const streams::Event& event, Progress& seen) {
    EXPECT_EQ(seen.ends, 0);
    if (const auto* frames = std::get_if<streams::Frames>(&event.what)) {
      EXPECT_EQ(frames->bytes.substr(0, 20), text_of(event.key, seen.records++).substr(0, 20));
      seen.bytes += frames->bytes.size();
      ++delivered;
    } else if (const auto* gap = std::get_if<streams::Gap>(&event.what)) {
      EXPECT_TRUE(gap->reason == "expired" && gap->is_counted) << describe(*gap);
      seen.records += gap->missing.records;
      seen.bytes += gap->missing.bytes;
    } else {
      ++seen.ends;
    }
  }

  void read_some(Checked& each, std::size_t most) {
    each.follower.read(most, [&](const streams::Event& event) { check(event, each.seen[event.key]); });
  }

  void carry(double chance) { disk.carry(files(), read_if_able(departures_of(folder.path())), chance); }

  void begin(Key key) {
    writer(key.producer).open(key.stream, {.name = text_of(key, 0).substr(0, 8), .opened = ++time});
    commit(key.producer);
    written[key];
  }

  void write_something() {
    u64& producer = producers.at(random() % producers.size());
    if (producer == 0) begin({producer = ++last_producer, 1});
    const Key last = std::prev(written.lower_bound({producer + 1, 0}))->first;
    const Key key{producer, random() % 4 != 0 ? 1 : last.stream};
    const u64 choice = random() % 100;
    if (choice < 2) return finish(std::exchange(producer, 0));
    if (choice < 8) {
      if (last.stream != 1) writer(producer).end(last.stream, {}, ++time);
      return begin({producer, last.stream + 1});
    }
    if (choice < 11 && store->logs().at(producer).open_index) {
      tear_batch(key);
      carry(0.8);
      for (Checked& each : followers) each.follower.look(100ms);
      reopen(true);
      return carry(0.5);
    }
    if (choice < 20) return compress(store->logs().at(producer));
    const std::string text = text_of(key, written[key].records++);
    written[key].bytes += text.size();
    store_one(key, text);
  }

  void compress(const Log& log) {
    const auto plain = std::ranges::find_if(log.segments, [&](const auto& each) {
      return !each.second.is_compressed && each.second.edition == 0 && each.first != log.last_segment;
    });
    if (plain == log.segments.end()) return;
    const SegmentName name{folder.path(), log.producer, plain->first};
    Compression compression(name);
    if (!compression.write(std::atomic<bool>(false))) return;
    store->keep_compressed(name, compression.publish());
  }

  void read_snapshot() {
    const Store snapshot(disk.root(), Store::ReadOnly{});
    Cursor cursor(snapshot);
    for (const Names::Run& run : snapshot.names()) cursor.add(run.key, {});
    std::map<Key, Progress> seen;
    while (const std::optional<streams::Event> event = cursor.next()) check(*event, seen[event->key]);
  }

  std::mt19937_64 random{static_cast<u64>(GetParam())};
  SlowDisk disk{static_cast<u64>(GetParam())};
  std::array<u64, 2> producers{};
  u64 last_producer = 0;
  std::map<Key, Progress> written;
  std::list<Checked> followers;
  u64 delivered = 0;
};

TEST_P(Replayed, EachRecordComesOnceAndInOrderOrIsCountedAsExpired) {
  cap = GetParam() % 3 == 0 ? kNoCap : u64{200} << 10;
  segment_bytes = 12 << 10;
  reopen();
  constexpr int kSteps = 250;
  for (int step = 0; step < kSteps && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    if (step % 60 == 0) followers.emplace_back(disk.root()).first_new = {last_producer + 1, 0};
    write_something();
    if (random() % 2 == 0) carry(0.6);
    if (step % 20 == 0 && disk.shows_every_segment()) read_snapshot();
    for (Checked& each : followers) {
      // Some fall far behind, in their looks or in their reading.
      const u64 slowness = &each == &followers.front() ? 1 : 25;
      if (random() % slowness == 0) each.follower.look(500ms);
      if (random() % slowness == 0) read_some(each, random() % 20);
    }
  }
  for (const u64 producer : producers) {
    if (producer != 0) finish(producer);
  }
  carry(1);
  read_snapshot();
  for (Checked& each : followers) {
    for (int looks = 0; looks < 4; ++looks) each.follower.look();
    read_some(each, ~0U);
    for (const auto& [key, all] : written) {
      if (key < each.first_new && !each.seen.contains(key)) continue;  // Forgotten before it began.
      EXPECT_EQ(std::tuple(each.seen[key].records, each.seen[key].bytes, each.seen[key].ends),
                std::tuple(all.records, all.bytes, 1))
          << key.producer << "/" << key.stream;
    }
  }
  EXPECT_GT(delivered, kSteps / 2);
}

/// `PERDIX_TEST_SEEDS=1000` tries that many.
std::vector<int> seeds() {
  const std::optional<std::string> count = os::variable("PERDIX_TEST_SEEDS");
  if (!count) return {0, 13, 56, 89, 106, 113};
  std::vector<int> all(std::stoi(*count));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

INSTANTIATE_TEST_SUITE_P(Seeds, Replayed, testing::ValuesIn(seeds()));

}  // namespace
}  // namespace perdix::history
