#include "text/splicer.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace perdix::text {
namespace {

/// Every other record is left out, starting with the second.
std::string sifted(const std::vector<std::string>& records) {
  std::string out;
  const Splicer::Sink sink = [&](Splicer::Piece, std::string_view bytes) { out += bytes; };
  Splicer splicer;
  for (std::size_t i = 0; i < records.size(); ++i) splicer.feed(records[i], i % 2 == 0, sink);
  splicer.finish(sink);
  return out;
}

TEST(Splicer, ALineEndsOnlyWhereItDidInTheWhole) {
  EXPECT_EQ(sifted({"a", "x", "b", "x\nx\n", "c\n", "x\n", "d", "\rx", "e"}), "ab\nc\nd\ne");
}

TEST(Splicer, ASplitEscapeGoesWithTheLaterRecord) {
  EXPECT_EQ(sifted({"a\x1b]0;ti", "tle\ax\x1b[", "Kb"}), "a\x1b[Kb");
}

TEST(Splicer, WithNothingLeftOutAnyBytesPassUnchanged) {
  constexpr std::string_view kBytes = "\x1b\x1b[]31m;\a\\\n\r\xe6\x97\xa5\xc2\x9b\xf0 x";
  std::mt19937 random(1);
  std::string in;
  std::string out;
  const Splicer::Sink sink = [&](Splicer::Piece, std::string_view bytes) { out += bytes; };
  Splicer splicer;
  for (int i = 0; i < 20000; ++i) {
    std::string record(random() % 6, ' ');
    for (char& byte : record) byte = kBytes[random() % kBytes.size()];
    in += record;
    splicer.feed(record, true, sink);
  }
  splicer.finish(sink);
  EXPECT_TRUE(in == out);
}

}  // namespace
}  // namespace perdix::text
