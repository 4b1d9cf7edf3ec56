#include "text/sanitizer.hpp"

#include <gtest/gtest.h>

#include "text/samples.hpp"

namespace perdix::text {
namespace {

using namespace std::string_view_literals;

std::string harmless(std::string_view bytes) { return test::filtered<EscapeSanitizer>({bytes}); }

TEST(EscapeSanitizer, OrdinaryTextIsByteIdentical) {
  const std::string text = "\uFEFFcafé\t日本語 🙂  \r\n\f_\bx\nno final newline";
  EXPECT_EQ(harmless(text), text);
}

TEST(EscapeSanitizer, ColoursErasesAndRelativeMovesPass) {
  const std::string text = "\x1b[01;31ma\x1b[38:2::1:2:3mb\x1b[m\x1b[K\x1b[2K\x1b[A\x1b[2B\x1b[10C\x1b[D\x1b[1G";
  EXPECT_EQ(harmless(text), text);
}

TEST(EscapeSanitizer, QueriesTitlesClipboardAndModesAreDropped) {
  for (const std::string escape :
       {"\x1b[6n", "\x1b[c", "\x1b[21t", "\x1b]0;title\a", "\x1b]52;c;aGk=\x1b\\", "\x1bZ", "\x1bP$qm\x1b\\",
        "\x1b[?1049h", "\x1b[>4;2m", "\x1b(0", "\x1b[2J", "\x1b[1;1H", "\x1b[1 A", "\u009B6n", "\033c"}) {
    EXPECT_EQ(harmless("<" + escape + ">"), "<>") << testing::PrintToString(escape);
  }
}

TEST(EscapeSanitizer, OtherControlsAreDropped) { EXPECT_EQ(harmless("<\0\a\x04\x05\x0E\v\x7F\u0085>"sv), "<>"); }

TEST(EscapeSanitizer, FinishResetsOnlyColoursLeftOpen) {
  EXPECT_EQ(harmless("\x1b[31mred"), "\x1b[31mred\x1b[0m");
  EXPECT_EQ(harmless("\x1b[1;31mred\x1b[22;39m"), "\x1b[1;31mred\x1b[22;39m");
}

TEST(EscapeSanitizer, UnknownAttributeIsDroppedAndItsNeighboursKept) {
  EXPECT_EQ(harmless("\x1b[11;32mx"), "\x1b[32mx\x1b[0m");
  EXPECT_EQ(harmless("\x1b[38;5;256mx\x1b[48;2;1my"), "xy");
}

TEST(EscapeSanitizer, AnyBytesGiveOnlyAllowedOutputHoweverSplit) {
  std::mt19937 random(3);
  for (int i = 0; i < 1000; ++i) {
    const std::string bytes = test::hostile_bytes(random, 60);
    const std::string out = harmless(bytes);
    ASSERT_TRUE(test::holds_only(out, U"\n\r\t\b\f", U"mKABCDEFG")) << testing::PrintToString(out);
    ASSERT_EQ(test::filtered<EscapeSanitizer>(test::random_split(random, bytes)), out);
  }
}

TEST(Printable, LeavesOneLineOfText) { EXPECT_EQ(printable("\x1b[31ma\tb\r\nc\x1b]0;t\a caf\xE9"), "a b c caf�"); }

TEST(EscapeSanitizer, AfterAFenceTheCursorGoesUpOnlyOverTheStreamsOwnRows) {
  EscapeSanitizer filter;
  filter.fence(4);
  const auto shown = [&](std::string_view bytes) {
    std::string out;
    filter.feed(bytes, out);
    return out;
  };
  EXPECT_EQ(shown("\x1b[A\x1b[9B\x1b[F"), "\x1b[9B\r");
  EXPECT_EQ(shown("wraps\nfull\n\x1b[3A"), "wraps\nfull\n\x1b[3A");
  EXPECT_EQ(shown("\x1b[2B\x1b[9A"), "\x1b[2B\x1b[2A");
}

}  // namespace
}  // namespace perdix::text
