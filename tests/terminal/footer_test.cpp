#include <gtest/gtest.h>

#include "terminal/merged_view.hpp"
#include "terminal/model_terminal.hpp"

namespace perdix::terminal {
namespace {

using Rows = std::vector<std::string>;

// A view on a model terminal, with streams 0, 1, 2... named s0, s1, s2...
struct Showing {
  Showing(Size size, int streams) : view({size, true}), terminal(size) {
    for (int i = 0; i < streams; ++i) view.add_stream("s" + std::to_string(i));
  }

  void write(MergedView::StreamId id, std::string_view bytes) { view.write(id, bytes, Level::info, Role::none); }

  std::string render() {
    std::string out;
    view.render(out);
    terminal.feed(out);
    return out;
  }

  Rows rows() {
    render();
    return terminal.rows();
  }

  Rows finish() {
    std::string out;
    view.finish(out);
    terminal.feed(out);
    return terminal.rows();
  }

  MergedView view;
  test::ModelTerminal terminal;
};

TEST(Footer, UnfinishedLinesShowAtOnceAndGrowInPlace) {
  Showing screen({40, 10}, 3);
  screen.write(1, "The");
  EXPECT_EQ(screen.rows(), Rows{"s1 | The"});
  screen.write(0, "A");
  screen.write(2, "log\n");
  screen.write(1, " fox");
  EXPECT_EQ(screen.rows(), (Rows{"s2 | log", "s0 | A", "s1 | The fox"}));
  screen.write(1, " ran\n");
  EXPECT_EQ(screen.rows(), (Rows{"s2 | log", "s1 | The fox ran", "s0 | A"}));
  EXPECT_EQ(screen.finish(), (Rows{"s2 | log", "s1 | The fox ran", "s0 | A"}));
  EXPECT_EQ(screen.terminal.cursor_row(), 3U);
}

TEST(Footer, NothingIsSentWhenNothingChanged) {
  Showing screen({40, 10}, 1);
  EXPECT_EQ(screen.render(), "");
  screen.write(0, "50%");
  EXPECT_NE(screen.render(), "");
  screen.write(0, "\r50%\a");
  screen.view.resize({40, 10});
  EXPECT_EQ(screen.render(), "");
}

TEST(Footer, ErasedLineLeavesNoRow) {
  Showing screen({40, 10}, 1);
  screen.write(0, "working");
  screen.render();
  screen.write(0, "\r\x1b[K");
  EXPECT_EQ(screen.rows(), Rows{});
}

TEST(Footer, WrapsBetweenCharactersUnderTheTag) {
  Showing screen({19, 10}, 1);
  screen.view.write(0, "日本語日本語abc", Level::info, Role::user);
  EXPECT_EQ(screen.rows(), (Rows{"s0 | user: 日本語", "s0 |       日本語a", "s0 |       bc"}));
}

TEST(Footer, LongLinesShareTheRowsAndShowTheirLatest) {
  Showing screen({16, 7}, 3);
  screen.write(0, "aaaaaaaaaabbbbbbbbbbcccccccccc1");
  screen.write(1, "short");
  screen.write(2, "ddddddddddeeeeeeeeeeffffffffff2");
  EXPECT_EQ(screen.rows(), (Rows{"s0 | cccccccccc", "s0 | 1", "s1 | short", "s2 | ffffffffff", "s2 | 2"}));
}

TEST(Footer, OfTenThousandLinesTheLastWrittenShowAndTheRestAreCounted) {
  Showing screen({40, 4}, 10000);
  for (std::size_t id = 0; id < 10000; ++id) screen.write(id, "x");
  screen.write(7, "y");
  EXPECT_EQ(screen.rows(), (Rows{"s7    | xy", "s9999 | x", "+9998 more"}));
  EXPECT_EQ(screen.finish().size(), 10000U);
}

TEST(Footer, LongNameKeepsItsEndAndLeavesRoomForText) {
  Showing screen({21, 10}, 0);
  screen.write(screen.view.add_stream("experiment/train/rank3"), "loss");
  EXPECT_EQ(screen.rows(), Rows{"…ain/rank3 | loss"});
  EXPECT_EQ(screen.finish(), Rows{"experiment/train/rank3 | loss"});
}

TEST(Footer, ResizeWrapsAnew) {
  Showing screen({40, 10}, 1);
  screen.write(0, "0123456789abc");
  screen.render();
  screen.view.resize({16, 10});
  EXPECT_EQ(screen.rows(), (Rows{"s0 | 0123456789", "s0 | abc"}));
}

TEST(Footer, ScreenOfUnknownSizeIsEightyColumnsWide) {
  MergedView view({Size{0, 0}, false});
  view.write(view.add_stream("a"), std::string(76, 'x'), Level::info, Role::none);
  std::string out;
  view.render(out);
  test::ModelTerminal terminal({80, 24});
  terminal.feed(out);
  EXPECT_EQ(terminal.rows(), (Rows{"a | " + std::string(75, 'x'), "a | x"}));
}

TEST(Footer, AnyBytesOnAnyScreenLeaveOnlyTheFinishedLines) {
  std::mt19937 random(7);
  for (int i = 0; i < 200 && !HasFailure(); ++i) {
    const Size size{1 + static_cast<int>(random() % 40), 1 + static_cast<int>(random() % 10)};
    Showing live(size, 6);
    Showing rendered_once(size, 6);
    for (int step = 0; step < 30; ++step) {
      const std::size_t id = random() % 6;
      const std::string bytes = test::hostile_bytes(random, 8);
      const auto level = static_cast<Level>(random() % 5);
      const auto role = static_cast<Role>(id % 4);
      for (Showing* screen : {&live, &rendered_once}) screen->view.write(id, bytes, level, role);
      live.render();
    }
    EXPECT_EQ(live.finish(), rendered_once.finish());
  }
}

}  // namespace
}  // namespace perdix::terminal
