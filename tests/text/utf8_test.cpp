#include "utf8/utf8.hpp"

#include <gtest/gtest.h>

#include "text/samples.hpp"

namespace perdix::text {
namespace {

std::string repaired(std::string_view bytes) { return test::filtered<Utf8Repair>({bytes}); }

TEST(Utf8Repair, ValidTextIsUnchanged) {
  const std::string text = "plain, café, 日本語, 🙂, \U0010FFFF, \uD7FF\uE000, \x1b[0m\r\n";
  EXPECT_EQ(repaired(text), text);
}

TEST(Utf8Repair, SplitCharacterComesWholeInTheLaterFeed) {
  Utf8Repair repair;
  std::string first;
  std::string second;
  repair.feed("a\xF0\x9F", first);
  repair.feed("\x99\x82!", second);
  EXPECT_EQ(first, "a");
  EXPECT_EQ(second, "🙂!");
  EXPECT_EQ(test::filtered<Utf8Repair>({"\xE6", "\x97", "\xA5"}), "日");
}

// The expected values are those of Python's bytes.decode(errors="replace").
TEST(Utf8Repair, EachStrayByteOrBrokenCharacterIsOneReplacement) {
  EXPECT_EQ(repaired("\x93na\xEFve\x94 \x80 5 caf\xE9"), "�na�ve� � 5 caf�");
  EXPECT_EQ(repaired("\xE9\xE6\x97\xA5"), "�日");
  EXPECT_EQ(repaired("\xF0\x9F\x99!\xF1\x80\x80\xE1\x80\xC2x\xE6\x97"), "�!���x�");
}

TEST(Utf8Repair, OverlongFormsSurrogatesAndValuesPastUnicodeAreNotUtf8) {
  EXPECT_EQ(repaired("\xC0\x9B"), "��");
  EXPECT_EQ(repaired("\xE0\x80\x9B"), "���");
  EXPECT_EQ(repaired("\xF0\x80\x80\x9B"), "����");
  EXPECT_EQ(repaired("\xED\xA1\x80"), "���");
  EXPECT_EQ(repaired("\xF4\x91\x80\x80"), "����");
}

TEST(Utf8Repair, NoStrayByteBecomesAControl) {
  for (int byte = 0x80; byte <= 0xFF; ++byte) {
    const auto characters = test::decode(repaired(std::string(1, static_cast<char>(byte))));
    ASSERT_TRUE(characters && characters->size() == 1) << byte;
    EXPECT_GE(characters->front(), U'\xA0') << byte;
  }
}

TEST(Utf8Repair, AnyBytesGiveTheSameValidUtf8HoweverSplit) {
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    const std::string bytes = test::hostile_bytes(random, 60);
    ASSERT_TRUE(test::decode(repaired(bytes)));
    ASSERT_EQ(test::filtered<Utf8Repair>(test::random_split(random, bytes)), repaired(bytes));
  }
}

}  // namespace
}  // namespace perdix::text
