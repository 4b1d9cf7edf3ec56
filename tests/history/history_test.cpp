#include <fcntl.h>
#include <sys/resource.h>
#include <xxhash.h>

#include <csignal>

#include "history/fixture.hpp"
#include "os/bytes.hpp"

namespace perdix::history {
namespace {

TEST_F(History, ABatchHasOneChunkForEachStreamAndGapsStayInPlace) {
  open(kFirst, "first");
  open(kSecond, "second");
  add(kFirst, "a");
  add(kSecond, "x");
  add(kFirst, "b");
  writer().note_drops(1, 0, {3, 30}, time);
  writer().note_drops(1, 0, {2, 20}, time);  // From a frame that read the count earlier.
  add(kFirst, "c");
  writer().note_drops(1, 0, {4, 41}, time);
  writer().finish({}, time);
  commit();
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    EXPECT_THAT(read({kFirst}),
                ElementsAre("ab", "3 records (30 bytes) dropped", "c", "1 record (11 bytes) dropped", "ended"));
    EXPECT_THAT(read({kSecond}), ElementsAre("x", "ended"));
    EXPECT_EQ(store->info(kFirst).stored, (Count{3, 3}));
    EXPECT_EQ(store->info(kFirst).dropped, (Count{4, 41}));
  }
}

TEST_F(History, ALargeBatchKeepsItsChunksApartAndEachWhole) {
  open(kFirst, "first");
  open(kSecond, "second");
  Lines first;
  Lines second;
  // More parts than one system call takes, long and short, and of sizes that need padding.
  for (int i = 0; i < 600; ++i) {
    add(kFirst, first.emplace_back(4096 + i, static_cast<char>('a' + i % 26)));
    add(kSecond, second.emplace_back(std::to_string(i)));
    writer().end_chunks();
  }
  commit();
  for (int pass = 0; pass < 2; ++pass, reopen(true)) {
    EXPECT_TRUE(read({kFirst}) == first);
    EXPECT_EQ(read({kSecond}), second);
  }
}

TEST(Checksum, IsPlainXxh3WhateverVectorsTheCpuHas) {
  std::string bytes;
  for (int i = 0; i < 2200; ++i) {
    bytes += static_cast<char>(i * i / 7);
    for (const u64 seed : {0, 77}) {
      ASSERT_EQ(checksum(bytes, seed), XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed)) << bytes.size();
    }
  }
}

TEST_F(History, LogsAreMergedByTime) {
  open(kFirst, "first");
  open({2, 1}, "other");
  for (const char* text : {"1", "2", "3", "4", "5"}) store_one(text[0] % 3 == 0 ? Key{2, 1} : kFirst, text);
  EXPECT_THAT(read({{2, 1}, kFirst}), ElementsAre("1", "2", "3", "4", "5"));
}

TEST_F(History, ACursorFollowsAcrossSegmentsAndTakesUpStreamsThatItHasPassed) {
  segment_bytes = 600;
  open(kFirst, "first");
  open(kSecond, "second");
  Cursor cursor(*store);
  cursor.add(kFirst, {});
  Lines second;
  for (int i = 0; i < 30; ++i) {
    store_one(kFirst, std::to_string(i));
    if (i % 7 == 0) store_one(kSecond, second.emplace_back("s" + std::to_string(i)));
    cursor.notice(1);
    ASSERT_THAT(drain(cursor), ElementsAre(std::to_string(i)));
  }
  EXPECT_GT(store->logs().at(1).segments.size(), 5);
  cursor.add(kSecond, {});
  EXPECT_EQ(drain(cursor), second);
}

TEST_F(History, ACursorCanStartAtAChunkOrNearTheEndWithOrWithoutIndexes) {
  segment_bytes = 600;
  open(kFirst, "first");
  for (int i = 10; i < 40; ++i) store_one(kFirst, std::to_string(i));
  for (int pass = 0; pass < 3; ++pass) {
    {
      Cursor resumed(*store);
      resumed.add(kFirst, {28, {28, 56}});
      EXPECT_THAT(drain(resumed), ElementsAre("38", "39"));
    }
    EXPECT_THAT(read_last(kFirst, 5), ElementsAre("37", "38", "39"));

    for (const auto& [number, size] : store->logs().at(1).segments)
      os::replace_file(segment(number).index_path(), "junk");
    if (pass == 1) reopen();
  }
}

TEST_F(History, ANameUsedAgainStartsANewRun) {
  open({9, 1}, "job");
  writer(9).finish({}, 1);
  commit(9);
  EXPECT_FALSE(store->is_live("job"));
  open({3, 1}, "job");
  reopen();
  EXPECT_EQ(store->info({9, 1}).title(), "job@1");
  EXPECT_EQ(store->info({3, 1}).title(), "job");
  EXPECT_TRUE(store->is_live("job"));
}

TEST_F(History, ABatchTornAtAnyByteIsLeftToTheRingOfALiveProducer) {
  open(kFirst, "first");
  open(kSecond, "second");
  store_one(kFirst, "whole");
  const u64 reached = position;
  const std::size_t whole = os::read_file(segment(1).path()).size();
  add(kFirst, "torn");
  store_one(kSecond, "torn");
  const std::string bytes = os::read_file(segment(1).path());

  for (std::size_t size = whole; size < bytes.size(); ++size) {
    std::filesystem::remove(segment(1).index_path());
    os::replace_file(segment(1).path(), bytes.substr(0, size));
    reopen(true);
    ASSERT_THAT(read({kFirst, kSecond}), ElementsAre("whole")) << size;
    ASSERT_EQ(store->logs().at(1).ring_positions.at(0), reached) << size;
  }
  store_one(kFirst, "again");
  EXPECT_THAT(read({kFirst}), ElementsAre("whole", "again"));
}

TEST_F(History, AChangedByteCostsAtMostItsChunkAndIsReportedExactly) {
  open(kFirst, "first");
  const Lines intact{"one", "three", "seventy", "ended"};
  for (int i = 0; i < 3; ++i) store_one(kFirst, intact[i]);
  writer().finish({}, time);
  commit();
  const std::string bytes = os::read_file(segment(1).path());

  std::set<Lines> seen;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 0x10;
    os::replace_file(segment(1).path(), changed);
    reopen();
    seen.insert(read({kFirst}));
  }
  EXPECT_THAT(seen, testing::UnorderedElementsAre(
                        intact, Lines{"1 record (3 bytes) damaged", "three", "seventy", "ended"},
                        Lines{"one", "1 record (5 bytes) damaged", "seventy", "ended"},
                        Lines{"one", "three", "1 record (7 bytes) damaged", "ended"},
                        Lines{"one", "three", "seventy", "history is damaged here; no text is missing", "ended"}));
}

TEST_F(History, AMissingSegmentIsAnExactGap) {
  segment_bytes = 1;
  open(kFirst, "first");
  for (const char* text : {"one", "three", "seventy"}) store_one(kFirst, text);
  std::filesystem::remove(segment(1).path());
  std::filesystem::remove(segment(3).path());
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    EXPECT_THAT(read({kFirst}), ElementsAre("one", "1 record (5 bytes) damaged", "seventy"));
    EXPECT_EQ(store->info(kFirst).title(), "first");
  }
}

TEST_F(History, ANewerFormatIsRefusedByName) {
  open(kFirst, "first");
  SegmentHeader header = segment(1).header();
  header.version = 77;
  header.checksum = checksum(os::bytes_of(header).substr(0, 24));
  os::write_at(os::open_file(segment(1).path(), O_WRONLY), 0, os::bytes_of(header), "segment");
  const std::string before = os::read_file(segment(1).path());
  EXPECT_THAT([&] { reopen(true); }, testing::ThrowsMessage<TooNew>(HasSubstr("format 77")));
  EXPECT_EQ(os::read_file(segment(1).path()), before);
}

TEST_F(History, WhatAFailingDiskRefusedBecomesOneExactGap) {
  open(kFirst, "first");
  store_one(kFirst, "before");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{100, usual.rlim_max};  // A new segment takes a part of the batch.
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  int failures = 0;
  for (int i = 0; i < 5; ++i) {
    try {
      store_one(kFirst, "refused");
    } catch (const os::SystemError&) {
      ++failures;
    }
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(failures, 5);
  store_one(kFirst, "after");
  reopen();
  EXPECT_THAT(read({kFirst}), ElementsAre("before", "5 records (35 bytes) dropped", "after"));
}

TEST_F(History, ANewerSummaryIsRefusedByName) {
  segment_bytes = 1;
  open(kFirst, "first");
  SegmentHeader header = segment(0).header();
  header.version = kFormatVersion + 1;
  header.checksum = checksum(os::bytes_of(header).substr(0, 24));
  os::write_at(os::open_file(segment(0).path(FileKind::summary), O_WRONLY), 0, os::bytes_of(header), "summary");
  const std::string cause = "summary has history format " + std::to_string(header.version);
  EXPECT_THAT([&] { reopen(); }, testing::ThrowsMessage<TooNew>(HasSubstr(cause)));
}

TEST_F(History, LossesAndEndsAreToldOnceAlthoughTheDiskTakesThemLate) {
  segment_bytes = 1;
  open(kFirst, "first");
  store_one(kFirst, "before");
  const SegmentName blocked = segment(store->logs().at(1).last_segment + 1);
  std::filesystem::create_directory(blocked.path());
  EXPECT_THROW(store_one(kFirst, "refused"), os::SystemError);
  auto early = std::make_unique<Cursor>(*store);
  early->add(kFirst, {});
  EXPECT_THAT(drain(*early), ElementsAre("before", "1 record (7 bytes) dropped"));

  writer().open(2, {"second"});
  add(kSecond, "no");
  writer().end(2, {.exit = 3}, time);
  EXPECT_THROW(store_one(kFirst, "too"), os::SystemError);
  EXPECT_EQ(store->info(kFirst).dropped, (Count{2, 10}));
  EXPECT_EQ(store->counters().discarded, (Count{3, 12}));
  auto late = std::make_unique<Cursor>(*store);
  late->add(kSecond, {});
  const Lines second{"1 record (2 bytes) dropped", "ended with status 3"};
  EXPECT_EQ(drain(*late), second);

  std::filesystem::remove(blocked.path());
  store_one(kFirst, "after");
  early->notice(1);
  late->notice(1);
  EXPECT_THAT(drain(*early), ElementsAre("1 record (3 bytes) dropped", "after"));
  EXPECT_THAT(drain(*late), IsEmpty());
  early.reset();
  late.reset();
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    EXPECT_THAT(read({kFirst}), ElementsAre("before", "2 records (10 bytes) dropped", "after"));
    EXPECT_EQ(read({kSecond}), second);
    EXPECT_EQ(store->info(kFirst).dropped, (Count{2, 10}));
  }
}

TEST_F(History, ARingPositionThatOnlyTheReserveHasOutlivesAnyNumberOfStarts) {
  ASSERT_TRUE(Reserve::allocate(folder.path()));
  segment_bytes = 1;
  open(kFirst, "first");
  const os::Path blocked = segment(store->logs().at(1).last_segment + 1).path();
  std::filesystem::create_directory(blocked);
  EXPECT_THROW(commit(), os::SystemError);
  std::filesystem::remove(blocked);
  for (int start = 0; start < 2; ++start) reopen(true);
  EXPECT_EQ(store->logs().at(1).ring_positions.at(0), position);
  std::filesystem::remove(folder.path().native() + ".reserve");
}

TEST_F(History, DropsWhoseGapsWentWithASegmentAreToldAtTheEnd) {
  segment_bytes = 1;
  open(kFirst, "first");
  writer().note_drops(1, 0, {3, 30}, ++time);
  store_one(kFirst, "deleted");
  store_one(kFirst, "kept");
  std::filesystem::remove(segment(2).path());
  Lines expected{"1 record (7 bytes) damaged", "kept", "3 records (30 bytes) dropped"};
  EXPECT_EQ(read({kFirst}), expected);
  writer().end(1, {.exit = 3}, ++time);
  commit();
  expected.emplace_back("ended with status 3");
  EXPECT_EQ(read({kFirst}), expected);
}

TEST_F(History, AStartAfterAKillGoesOnFromThePartialIndex) {
  open(kFirst, "first");
  for (int i = 0; i < 300; ++i) store_one(kFirst, "x");
  const u64 covered = Index::read(segment(1), FileKind::partial_index).value().size();
  ASSERT_LT(covered, store->logs().at(1).size_of(1));
  // A scan from the start would miss the name.
  os::write_at(os::open_file(segment(1).path(), O_WRONLY), sizeof(SegmentHeader), "spoilt", "segment");
  reopen(true);
  EXPECT_EQ(store->info(kFirst).title(), "first");
  EXPECT_EQ(read({kFirst}), Lines(300, "x"));
}

TEST_F(History, AQuietStreamIsFoundInAFloodOfAnyPattern) {
  segment_bytes = 400'000;
  open(kFirst, "flood");
  open(kSecond, "quiet");
  Lines quiet;
  // In ever fewer segments, so that the stream's ranges of them have to be merged.
  for (int i = 0, next = 0; i < 3000; ++i) {
    add(kFirst, std::string(8000, 'f'));
    if (i == next) add(kSecond, quiet.emplace_back(std::to_string(i)));
    if (i == next) next += i < 400 ? 1 + i / 20 : 110;
    commit();
    texts.clear();
  }
  for (int pass = 0; pass < 2; ++pass, reopen()) {
    EXPECT_EQ(read({kSecond}), quiet);
    Cursor tail(*store);
    tail.add_from_byte(kSecond, store->info(kSecond).stored.bytes - 5);
    EXPECT_EQ(drain(tail), Lines(quiet.end() - 2, quiet.end()));
  }
}

TEST_F(History, OtherFilesInItsFolderAreLeftAlone) {
  os::replace_file(folder.path() / "notes.txt", "mine");
  os::replace_file(folder.path() / "0000000000000005", "not a folder");
  reopen();
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_EQ(os::read_file(folder.path() / "notes.txt"), "mine");
}

}  // namespace
}  // namespace perdix::history
