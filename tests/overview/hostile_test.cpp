#include <random>

#include "overview/desk.hpp"
#include "terminal/job_screen.hpp"
#include "text/width.hpp"
#include "utf8/utf8.hpp"

namespace perdix::overview {
namespace {

using terminal::Canvas;
using terminal::Rect;
using terminal::Region;

std::string hostile_bytes(std::mt19937& random, int pieces) {
  static constexpr std::string_view kPieces[] = {"\n",
                                                 "\r",
                                                 "\t",
                                                 "\b",
                                                 "\a",
                                                 "\x1b",
                                                 "\x1b[",
                                                 "\x1b[999A",
                                                 "\x1b[A",
                                                 "\x1b[99B",
                                                 "\x1b[9999C",
                                                 "\x1b[H",
                                                 "\x1b[999;999H",
                                                 "\x1b[2J",
                                                 "\x1b[J",
                                                 "\x1b[1K",
                                                 "\x1b[41;5m",
                                                 "\x1b[?1049h",
                                                 "\x1b[?1049l",
                                                 "\x1b]0;title\a",
                                                 "\x1b[5b",
                                                 "\x1b[2;3r",
                                                 "\x1b#8",
                                                 "日本語",
                                                 "e\u0301",
                                                 "\u0301",
                                                 "👩\u200d",
                                                 "\u202e\u202c",
                                                 "\xc2\x9b",
                                                 "\xe6\x97",
                                                 "❤\ufe0f",
                                                 "error ",
                                                 "word ",
                                                 "0123456789012345678901234567890123456789"};
  std::string bytes;
  for (int i = 0; i < pieces; ++i) {
    if (random() % 8 == 0) {
      bytes += static_cast<char>(random());
    } else {
      bytes += kPieces[random() % std::size(kPieces)];
    }
  }
  return bytes;
}

/// Every cell is one character of the cell's width, and none acts on other cells.
void expect_sound(const Canvas& canvas) {
  for (int row = 0; row < canvas.size().rows; ++row) {
    std::size_t columns = 0;
    for (int column = 0; column < canvas.size().columns; ++column) {
      const terminal::Cell& cell = canvas.at(column, row);
      columns += static_cast<std::size_t>(cell.width);
      if (cell.text == " " && cell.width == 1) continue;
      ASSERT_EQ(text::display_width(cell.text), cell.width) << cell.text;
      for (std::string_view rest = cell.text; !rest.empty();) {
        const char32_t code = text::take_character(rest);
        ASSERT_FALSE(code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x200D || code == 0x202E) << cell.text;
      }
    }
    ASSERT_EQ(columns, canvas.size().columns);
  }
}

/// Six streams, of which the third has this name and output. On a terminal, its tile shows its screen.
Canvas draw_six(const char* view, const std::string& name, const std::string& bytes, bool on_terminal) {
  Desk desk;
  for (const char* other : {"a/the/longest/name/that/the/list/has/room/for", "b", "d", "e", "f"}) {
    desk.write(other, "日本 steady\nlines\n");
  }
  const std::string title = "c" + name;
  desk.add(title, {.job = on_terminal ? streams::Job::terminal : streams::Job::none});
  desk.write(title, bytes);
  terminal::JobScreen screen;
  screen.checkpoint({.columns = 60, .rows = 12});
  screen.feed(bytes);
  desk.overview.refresh(desk.now);
  desk.type(view);
  desk.overview.draw(desk.canvas, [&](const streams::Info&, const Region& region) {
    screen.draw(region.canvas(), region.rect());
    return true;
  });
  return desk.canvas;
}

void expect_same_outside(const Canvas& a, const Canvas& b, Rect own) {
  for (int row = 0; row < a.size().rows; ++row) {
    for (int column = 0; column < a.size().columns; ++column) {
      const bool is_own =
          row >= own.row && row < own.row + own.rows && column >= own.column && column < own.column + own.columns;
      ASSERT_TRUE(is_own || a.at(column, row) == b.at(column, row)) << column << "," << row << ": " << b.text(row);
    }
  }
}

TEST(Hostile, NoBytesOrNameChangeACellOutsideTheirTileOrRow) {
  std::mt19937 random(4);
  for (const auto& [view, own] : {std::pair("1", Rect{0, 4, 80, 1}), std::pair("2", Rect{0, 8, 39, 7})}) {
    const Canvas calm = draw_six(view, "", "calm\n", false);
    for (int round = 0; round < 20; ++round) {
      const Canvas wild = draw_six(view, hostile_bytes(random, 8), hostile_bytes(random, 200), round % 2 == 0);
      expect_same_outside(calm, wild, own);
      expect_sound(wild);
      EXPECT_NE(wild.text(own.row), calm.text(own.row));
    }
  }
}

TEST(Hostile, AnyBytesKeysAndSizeGiveASoundScreen) {
  static constexpr std::string_view kKeys[] = {
      "1", "2", "3", "3", "z", "Up", "Up", "Down",   "Left", "Right", "PageUp", "PageDown", "Home", "End", "Enter", "s",
      "q", "a", "/", "f", "n", "N",  "e",  "Escape", "?",    "M",     "(",      "v",        "y",    "x",   "d"};
  std::mt19937 random(7);
  for (int round = 0; round < 6; ++round) {
    Desk desk({.highlights = {text::Regex("\\pL*|.")}, .max_ended = 1});
    std::vector<std::string> names;
    for (int i = 0; i < 5; ++i) {
      names.push_back(hostile_bytes(random, 3));
      desk.add(names.back(), {.labels = {{"host", hostile_bytes(random, 2)}}});
    }
    for (int step = 0; step < 100; ++step) {
      const std::size_t most = step % 2 == 0 ? 6 : 60;
      desk.canvas = Canvas({1 + static_cast<int>(random() % (2 * most)), 1 + static_cast<int>(random() % (most / 2))});
      const std::string bytes = hostile_bytes(random, 12);
      for (int copies = 0; copies < 2; ++copies) {
        desk.write(names[random() % names.size()], bytes, static_cast<Level>(random() % 5),
                   static_cast<Role>(step / 30));
      }
      if (step % 9 == 0) desk.overview.board().gap(desk.key(names[random() % names.size()]), {"skipped", {1, 1}});
      if (step % 40 == 39) desk.overview.board().end(desk.key(names[random() % names.size()]), {.reason = bytes});
      if (const streams::Info* opened = desk.overview.opened()) {
        desk.overview.opened_board()->add(*opened);
        desk.overview.opened_board()->write(opened->key, bytes, desk.now);
        desk.overview.opened_board()->set_behind(step % 3 == 0);
      }
      desk.now += random() % kSecond;
      desk.press({kKeys[random() % std::size(kKeys)]});
      desk.rows();
      ASSERT_NO_FATAL_FAILURE(expect_sound(desk.canvas)) << "round " << round << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace perdix::overview
