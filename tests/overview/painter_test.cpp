#include "terminal/painter.hpp"

#include <gmock/gmock.h>

#include <random>

#include "terminal/job_screen.hpp"

namespace perdix::terminal {
namespace {

using testing::HasSubstr;
using text::Colour;
using text::Style;

Canvas with_text(std::string_view text, Style style = {}, Size size = {20, 3}) {
  Canvas canvas(size);
  Region(canvas, canvas.bounds()).row(1).write(0, text, style);
  return canvas;
}

std::string change(const Canvas& from, const Canvas& to, bool colour = true) {
  Painter painter(colour);
  std::string out;
  painter.paint(from, std::nullopt, out);
  out.clear();
  painter.paint(to, std::nullopt, out);
  return out;
}

TEST(Canvas, KeepsCharactersWholeAndWithinTheirRegion) {
  Canvas canvas = with_text("日本語e\u0301");
  canvas.put(1, 1, "x", 1, {});
  EXPECT_EQ(canvas.text(1), " x本語e\u0301");
  const Region region(canvas, {2, 0, 3, 1});
  region.write(0, "a\x1b\n日本");
  region.put(-1, 0, "語", 2, {});
  region.put(0, 2, "y", 1, {});
  EXPECT_EQ(canvas.text(0), "   日");
  EXPECT_EQ(canvas.text(2), "");
}

TEST(Painter, SendsOnlyWhatChanged) {
  EXPECT_EQ(change(with_text("loss 0.31"), with_text("loss 0.31")), "");
  EXPECT_EQ(change(with_text("loss 0.31"), with_text("loss 0.32")), "\x1b[9G2");
  EXPECT_EQ(change(with_text("loss 0.31"), with_text("loss")), "\x1b[6G\x1b[K");
}

TEST(Painter, PlacesTheCursorAgainAfterACharacterOfDoubtfulWidth) {
  EXPECT_THAT(change(with_text("a|"), with_text("❤\ufe0f|")), HasSubstr("❤\ufe0f\x1b[2G|"));
}

TEST(Painter, WithoutColourSendsOnlyAttributes) {
  const Style style{.foreground = Colour::basic(1), .background = Colour::indexed(9), .attributes = Style::inverse};
  EXPECT_EQ(change(with_text(""), with_text("x", style), false), "\x1b[2;1H\x1b[7mx\x1b[0m");
}

TEST(Painter, ATerminalEndsUpWithEachCanvasAndNeverScrolls) {
  constexpr Size kSize{12, 4};
  constexpr std::string_view kTexts[] = {"a", "bc", " ", "      ", "日", "e\u0301", "│", "語x"};
  std::mt19937 random(1);
  JobScreen terminal;
  terminal.checkpoint({.columns = kSize.columns, .rows = kSize.rows});
  Painter painter(true);
  Canvas canvas(kSize);
  for (int frame = 0; frame < 300; ++frame) {
    for (int i = 0; i < 4; ++i) {
      const Style style{.attributes = static_cast<std::uint8_t>(random() % 2 == 0 ? 0 : Style::inverse)};
      Region(canvas, canvas.bounds())
          .row(static_cast<int>(random() % kSize.rows))
          .write(static_cast<int>(random() % kSize.columns), kTexts[random() % std::size(kTexts)], style);
    }
    std::string out;
    painter.paint(canvas, std::nullopt, out);
    terminal.feed(out);
    Canvas shown(kSize);
    terminal.draw(shown, shown.bounds());
    for (int row = 0; row < kSize.rows; ++row) {
      ASSERT_EQ(shown.text(row), canvas.text(row)) << "frame " << frame;
      for (int column = 0; column < kSize.columns; ++column) {
        ASSERT_EQ(shown.at(column, row).style.attributes, canvas.at(column, row).style.attributes) << frame;
      }
    }
  }
}

}  // namespace
}  // namespace perdix::terminal
