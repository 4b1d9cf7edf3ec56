#include <algorithm>

#include "history/fixture.hpp"

namespace perdix::history {
namespace {

class CompressedHistory : public History {
 protected:
  /// Two streams in one closed segment of about 3 MB, with chunks both smaller and larger than a block.
  void write() {
    open(kFirst, "flood");
    open(kSecond, "quiet");
    for (int i = 0; i < 300; ++i) {
      const std::size_t size = i % 50 == 7 ? 100'000 : 8000;
      store_one(kFirst, flood.emplace_back(test::random_bytes(size / 4, i) + std::string(size - size / 4, 'f')));
      if (i % 140 == 3) store_one(kSecond, quiet.emplace_back(std::to_string(i)));
    }
    writer().seal_segment();
  }

  /// The copy's size, or 0.
  u64 make_copy(u32 number = 1) const {
    Compression compression(segment(number));
    return compression.write(cancelled) ? compression.publish() : 0;
  }

  Lines file_names() const {
    Lines names;
    for (const auto& [path, contents] : files()) names.push_back(os::Path(path).filename());
    return names;
  }

  Lines flood;
  Lines quiet;
  std::atomic<bool> cancelled = false;
};

TEST_F(CompressedHistory, ReadsAsItDidFromAnyPlaceAndUnderReaders) {
  write();
  const u64 before = store->counters().disk_bytes;
  const Store snapshot(folder.path(), Store::ReadOnly{});
  auto midway = std::make_unique<Cursor>(*store);
  midway->add(kFirst, {});
  ASSERT_TRUE(midway->next());
  EXPECT_EQ(store->compression_queue().take(), CompressionQueue::Item(1, 1, 0));
  store->keep_compressed(segment(1), make_copy());
  EXPECT_THAT(file_names(), ElementsAre("00000001.index", "00000001.packed", "summary"));
  EXPECT_LT(store->counters().disk_bytes, before / 3);
  EXPECT_TRUE(drain(*midway) == Lines(flood.begin() + 1, flood.end()));
  midway.reset();
  EXPECT_TRUE(read(snapshot, {kFirst}) == flood);

  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(read({kSecond}), quiet);
    EXPECT_TRUE(read_last(kFirst, 1) == Lines{flood.back()});
    std::filesystem::remove(segment(1).index_path());
    std::filesystem::remove(segment(0).path(FileKind::summary));
    reopen(true);
    EXPECT_EQ(store->compression_queue().take(), std::nullopt);
  }
}

TEST_F(CompressedHistory, LogsAreMergedByTime) {
  Lines all;
  for (const u64 producer : {1, 2, 3}) open({producer, 1}, std::to_string(producer));
  for (u64 i = 0; i < 900; ++i) store_one({1 + i % 3, 1}, all.emplace_back(std::to_string(i) + std::string(100, ' ')));
  for (const u64 producer : {1, 2, 3}) {
    writer(producer).seal_segment();
    Compression compression({folder.path(), producer, 1});
    ASSERT_TRUE(compression.write(cancelled));
    store->keep_compressed({folder.path(), producer, 1}, compression.publish());
  }
  EXPECT_TRUE(read({{1, 1}, {2, 1}, {3, 1}}) == all);
}

TEST_F(CompressedHistory, AKillAtAnyStepLeavesThePlainSegment) {
  write();
  ASSERT_NE(make_copy(), 0);
  const std::string copy = os::read_file(segment(1).path(FileKind::compressed));
  std::filesystem::remove(segment(1).path(FileKind::compressed));
  for (const auto& [kind, size] : {std::pair(FileKind::draft, copy.size() / 2),
                                   {FileKind::draft, copy.size()},
                                   {FileKind::compressed, copy.size()}}) {
    os::replace_file(segment(1).path(kind), copy.substr(0, size));
    reopen();
    EXPECT_THAT(file_names(), ElementsAre("00000001.index", "00000001.log", "summary"));
    EXPECT_TRUE(read({kFirst}) == flood);
    EXPECT_EQ(store->compression_queue().take(), CompressionQueue::Item(1, 1, 0));
  }
}

TEST_F(CompressedHistory, AChangedByteCostsOneBlock) {
  write();
  store->keep_compressed(segment(1), make_copy());
  std::string copy = os::read_file(segment(1).path(FileKind::compressed));
  copy[copy.size() / 2] ^= 1;
  os::replace_file(segment(1).path(FileKind::compressed), copy);
  const Lines lines = read({kFirst});
  const auto gap = std::ranges::mismatch(lines, flood).in1;
  ASSERT_NE(gap, lines.end());
  EXPECT_THAT(*gap, testing::AnyOf("4 records (32000 bytes) damaged", "3 records (24000 bytes) damaged",
                                   "1 record (100000 bytes) damaged"));
  EXPECT_EQ(lines.size() - 1 + std::stoul(*gap), flood.size());
  EXPECT_TRUE(std::equal(gap + 1, lines.end(), flood.end() - (lines.end() - gap - 1)));
}

TEST_F(CompressedHistory, WhatIsTinyRandomOrDamagedStaysPlain) {
  open(kFirst, "first");
  store_one(kFirst, std::string(1000, 'x'));
  writer().seal_segment();
  EXPECT_EQ(store->compression_queue().take(), std::nullopt);

  store_one(kFirst, test::random_bytes(100'000, 1));
  writer().seal_segment();
  EXPECT_EQ(make_copy(2), 0);

  store_one(kFirst, std::string(100'000, 'x'));
  writer().seal_segment();
  std::string bytes = os::read_file(segment(3).path());
  bytes[50'000] = 'y';
  os::replace_file(segment(3).path(), bytes);
  EXPECT_EQ(make_copy(3), 0);
  EXPECT_THAT(file_names(), testing::Each(testing::Not(testing::AnyOf(HasSubstr("draft"), HasSubstr("packed")))));
}

TEST_F(CompressedHistory, ACopyOfASegmentThatHasExpiredMeanwhileGoesToo) {
  cap = kSmallestCap;
  reopen();
  open(kFirst, "first");
  store_one(kFirst, std::string(100'000, 'x'));
  const u64 bytes = make_copy();
  const std::string copy = os::read_file(segment(1).path(FileKind::compressed));
  for (int i = 0; i < 12; ++i) store_one(kFirst, std::string(100'000, 'x'));
  os::replace_file(segment(1).path(FileKind::compressed), copy);
  store->keep_compressed(segment(1), bytes);
  EXPECT_THAT(file_names(), testing::Each(testing::Not(HasSubstr("00000001"))));
}

}  // namespace
}  // namespace perdix::history
