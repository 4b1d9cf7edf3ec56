#include "bench/harness/checker.hpp"

#include <gmock/gmock.h>

#include "os/bytes.hpp"

namespace perdix::bench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr u32 kWriters = 3;

class Checking : public testing::TestWithParam<u32> {
 protected:
  static std::string record(u32 writer, u32 round, u32 bytes = GetParam()) {
    std::vector<Cell> cells(bytes / kCellBytes);
    fill_record(cells.data(), bytes, writer, round);
    return {reinterpret_cast<const char*>(cells.data()), bytes};
  }

  /// As one frame, with the records' cells interleaved as a warp's are.
  static std::string frame_of(const std::vector<std::string>& records) {
    std::string body;
    for (std::size_t at = 0; at < records.front().size(); at += kCellBytes) {
      for (const std::string& each : records) body += each.substr(at, kCellBytes);
    }
    const detail::FrameHeader header{.size = static_cast<u32>(sizeof header + body.size()),
                                     .lanes = (1U << records.size()) - 1,
                                     .kind = records::FrameKind::text};
    return std::string(os::bytes_of(header)) + body;
  }

  static void feed(Checker& checker, const std::vector<std::string>& records) { checker.check_all(frame_of(records)); }

  Checker checker{kWriters, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Bytes, Checking, testing::ValuesIn(kRecordSizes), testing::PrintToStringParamName());

TEST_P(Checking, ShardsAddUpUnlessTheyShareAWriterOrAValueIsWrong) {
  Checker other(kWriters, GetParam());
  checker.check_values(record(0, 0) + record(2, 0));
  EXPECT_THROW(checker.finish(1), Mismatch);
  other.check_values(record(1, 0));
  checker.add(other);
  EXPECT_NO_THROW(checker.finish(1));
  EXPECT_THAT([&] { checker.add(other); }, ThrowsMessage<Mismatch>(HasSubstr("two readers")));
  std::string values = record(0, 1) + record(0, 2);
  values.back() ^= 1;
  EXPECT_THAT([&] { checker.check_values(values); }, ThrowsMessage<Mismatch>(HasSubstr("is wrong at byte")));
}

TEST_P(Checking, AcceptsWritersInAnyMixAsLongAsEachIsInOrder) {
  feed(checker, {record(2, 0)});
  feed(checker, {record(0, 0), record(1, 0), record(2, 1)});
  feed(checker, {record(1, 1), record(0, 1)});
  EXPECT_EQ(checker.records(), 6);
  EXPECT_NO_THROW(checker.finish(2));
}

TEST_P(Checking, RejectsARecordInAnothersStream) {
  checker.check_all(frame_of({record(1, 0)}) + frame_of({record(1, 1)}), 1);
  EXPECT_THROW(checker.check_all(frame_of({record(1, 2)}) + frame_of({record(2, 0)}), 1), Mismatch);
}

TEST_P(Checking, RejectsEveryFlippedBitOfALoneRecord) {
  for (u32 bit = 0; bit < 8 * GetParam(); ++bit) {
    std::string damaged = record(0, 0);
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    Checker fresh(kWriters, GetParam());
    EXPECT_THROW(feed(fresh, {damaged}), Mismatch) << "bit " << bit;
  }
}

TEST_P(Checking, RejectsEveryFlippedByteOfEveryLane) {
  for (u32 byte = 0; byte < kWriters * GetParam(); ++byte) {
    std::vector<std::string> records{record(0, 0), record(1, 0), record(2, 0)};
    char& damaged = records[byte / GetParam()][byte % GetParam()];
    damaged = static_cast<char>(~damaged);
    Checker fresh(kWriters, GetParam());
    EXPECT_THROW(feed(fresh, records), Mismatch) << "byte " << byte;
  }
}

TEST_P(Checking, NamesTheWrongByte) {
  std::string damaged = record(1, 0);
  ++damaged.back();
  EXPECT_THAT([&] { feed(checker, {damaged}); },
              ThrowsMessage<Mismatch>("record 0 of writer 1 is wrong at byte " + std::to_string(GetParam() - 1)));
}

TEST_P(Checking, RejectsMemoryThatWasNeverWritten) {
  EXPECT_THROW(feed(checker, {std::string(GetParam(), '\0')}), Mismatch);
}

TEST_P(Checking, RejectsAMissingRecord) {
  feed(checker, {record(0, 0)});
  EXPECT_THAT([&] { feed(checker, {record(0, 2)}); }, ThrowsMessage<Mismatch>(HasSubstr("record 1 is missing")));
}

TEST_P(Checking, RejectsAMissingLastRecord) {
  feed(checker, {record(0, 0), record(1, 0)});
  EXPECT_THAT([&] { checker.finish(1); }, ThrowsMessage<Mismatch>("writer 2 wrote 1 records, and 0 came"));
}

TEST_P(Checking, RejectsARepeatedRecord) {
  feed(checker, {record(0, 0)});
  EXPECT_THAT([&] { feed(checker, {record(0, 0)}); }, ThrowsMessage<Mismatch>(HasSubstr("came twice")));
}

TEST_P(Checking, RejectsAnUnknownWriter) {
  EXPECT_THAT([&] { feed(checker, {record(kWriters, 0)}); }, ThrowsMessage<Mismatch>(HasSubstr("no such writer")));
}

TEST_P(Checking, RejectsARecordOfAnotherLength) {
  EXPECT_THROW(feed(checker, {record(0, 0, GetParam() + kCellBytes)}), Mismatch);
  EXPECT_THROW(feed(checker, {record(0, 0).substr(kCellBytes)}), Mismatch);
}

}  // namespace
}  // namespace perdix::bench
