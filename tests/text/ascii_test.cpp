#include "utf8/ascii.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

#include "text/regex.hpp"

namespace perdix::test {
namespace {

std::string drawn_from(std::string_view letters, std::size_t size, std::mt19937& random) {
  std::string text(size, ' ');
  for (char& each : text) each = letters[random() % letters.size()];
  return text;
}

TEST(Ascii, ScansStopAtTheRightBytesInEveryPlace) {
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_printable = byte >= 0x20 && byte <= 0x7E;
    for (std::size_t place = 0; place < 40; ++place) {
      std::string text(40, '~');
      text[place] = static_cast<char>(byte);
      ASSERT_EQ(text::ascii_prefix(text), byte < 0x80 ? 40 : place);
      ASSERT_EQ(text::printable_ascii_prefix(text), is_printable ? 40 : place);
      std::string copy(40, '?');
      copy.resize(text::copy_ascii_lines(text, copy.data()));
      ASSERT_EQ(copy, text.substr(0, is_printable || byte == '\n' ? 40 : place));
    }
  }
}

TEST(Ascii, LineFeedsAreCountedHoweverDense) {
  std::mt19937 random(1);
  for (const char* letters : {"\n", "\n\x8a", "\nabcdefghijklm\v\t"}) {
    for (int round = 0; round < 50; ++round) {
      const std::string text = drawn_from(letters, random() % 6000, random);
      ASSERT_EQ(text::count_line_feeds(text), std::ranges::count(text, '\n'));
    }
  }
}

TEST(Ascii, APlainWordIsFoundWhereRe2FindsIt) {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const std::string text = drawn_from("aaabbb \n\xc3", random() % 200, random);
    const std::string word = drawn_from("aabb .", 1 + (random() % 5), random);
    const std::size_t from = random() % 40;
    const std::size_t to = random() % 250;
    const auto found = text::Regex(word).find(text, from, to);
    const auto expected = text::Regex("(?:" + word + ")").find(text, from, to);
    ASSERT_EQ(found.has_value(), expected.has_value()) << word << " in " << text;
    if (found) {
      ASSERT_EQ(std::pair(found->begin, found->end), std::pair(expected->begin, expected->end));
    }
  }
}

}  // namespace
}  // namespace perdix::test
