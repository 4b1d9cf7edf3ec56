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
  EXPECT_THROW(reader.next(), ring::Corrupt);
}

}  // namespace
}  // namespace perdix::test
