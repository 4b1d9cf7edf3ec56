#include "ring/value_reader.hpp"

#include <gtest/gtest.h>

#include "ring/test_ring.hpp"

namespace perdix::test {
namespace {

std::string padded_value(std::string value) {
  value.resize(detail::round_up(value.size(), detail::kCellBytes), '#');
  return value;
}

TEST(ValueReader, ValuesOfAnySizeComeBackToBackWithoutTheirPadding) {
  for (const std::size_t size : {1, 12, 16, 20, 4096}) {
    TestRing ring(256 << 10);
    ring::ValueReader reader(ring::Pages::adopt(ring.pages.file()), size);
    std::string written;
    std::string read;
    for (int number = 0; number < 3000; ++number) {
      const std::string value(size, static_cast<char>('a' + (number % 26)));
      ASSERT_TRUE(ring.write(padded_value(value)));
      written += value;
      if (number % 50 != 49) continue;
      for (std::string_view values = reader.next(); !values.empty(); values = reader.next()) read += values;
    }
    EXPECT_TRUE(read == written) << size;
  }
}

TEST(ValueReader, TheInterleavedCellsOfSeveralLanesComeApartAlsoAcrossTheWrap) {
  TestRing ring(4096);
  ring::ValueReader reader(ring::Pages::adopt(ring.pages.file()), 20);
  const std::string values = "the first of three..the second of those.and this is the last";
  std::string body;
  for (const std::size_t at : {0, 16}) {
    for (const std::size_t value : {0, 20, 40}) body += padded_value(values.substr(value, 20)).substr(at, 16);
  }
  const detail::FrameHeader header{
      .size = static_cast<u32>(sizeof header + 16 + body.size()), .lanes = 0b10101, .flags = detail::kFromDevice};
  const std::string frame = std::string(os::bytes_of(header)) + std::string(16, '\0') + body;
  ring.write(padded_value(values.substr(0, 20)));
  EXPECT_EQ(reader.next(), values.substr(0, 20));
  for (u64 start = 128; start < 8192; start += 256) {
    for (std::size_t i = 0; i < frame.size(); ++i) *ring.pages.view().at(start + i) = frame[i];
    ring.pages.view().commit_word(start) = start + 256;
    EXPECT_EQ(reader.next(), values);
  }
}

TEST(ValueReader, ReadsBehindAHoleOnlyWhenAsked) {
  TestRing ring(4096);
  ring::ValueReader reader(ring::Pages::adopt(ring.pages.file()), 1);
  ring.write(padded_value("a"));
  ring.make_hole();
  ring.write(padded_value("b"));
  EXPECT_EQ(reader.next(), "a");
  EXPECT_EQ(reader.next(), "");
  EXPECT_EQ(reader.next(true), "b");
}

TEST(ValueReader, ARecordOfAnotherSizeIsRefused) {
  TestRing ring(4096);
  ring::ValueReader reader(ring::Pages::adopt(ring.pages.file()), 16);
  ring.write(std::string(32, 'x'));
  EXPECT_THROW(reader.next(), records::Corrupt);
}

}  // namespace
}  // namespace perdix::test
