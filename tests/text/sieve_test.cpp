#include "text/sieve.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace perdix::text {
namespace {

/// Every other record is left out, starting with the second.
std::string sifted(const std::vector<std::string>& records) {
  std::string out;
  const Sieve::Sink sink = [&](Sieve::Piece, std::string_view bytes) { out += bytes; };
  Sieve sieve;
  for (std::size_t i = 0; i < records.size(); ++i) sieve.feed(records[i], i % 2 == 0, sink);
  sieve.finish(sink);
  return out;
}

TEST(Sieve, ALineEndsOnlyWhereItDidInTheWhole) {
  EXPECT_EQ(sifted({"a", "x", "b", "x\nx\n", "c\n", "x\n", "d", "\rx", "e"}), "ab\nc\nd\ne");
}

TEST(Sieve, ASplitEscapeGoesWithTheLaterRecord) { EXPECT_EQ(sifted({"a\x1b]0;ti", "tle\ax\x1b[", "Kb"}), "a\x1b[Kb"); }

TEST(Sieve, WithNothingLeftOutAnyBytesPassUnchanged) {
  constexpr std::string_view kBytes = "\x1b\x1b[]31m;\a\\\n\r\xe6\x97\xa5\xc2\x9b\xf0 x";
  std::mt19937 random(1);
  std::string in;
  std::string out;
  const Sieve::Sink sink = [&](Sieve::Piece, std::string_view bytes) { out += bytes; };
  Sieve sieve;
  for (int i = 0; i < 20000; ++i) {
    std::string record(random() % 6, ' ');
    for (char& byte : record) byte = kBytes[random() % kBytes.size()];
    in += record;
    sieve.feed(record, true, sink);
  }
  sieve.finish(sink);
  EXPECT_TRUE(in == out);
}

}  // namespace
}  // namespace perdix::text
