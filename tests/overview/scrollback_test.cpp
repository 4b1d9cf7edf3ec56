#include <set>

#include "overview/desk.hpp"

namespace perdix::overview {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A zoom into a stream whose history is `text`. It stands in for the Reads that the scrollback asks for.
class History : public Desk {
 public:
  explicit History(std::string text) : text_(std::move(text)) {
    info_ = add("log");
    info_.stored.bytes = text_.size();
    press({"s"});
    read();
  }

  void go(std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
      press({key});
      read();
    }
  }

  void search(std::string_view words) {
    press({"/"});
    type(words);
    go({"Enter"});
  }

  std::string copied() { return overview.take_requests().copy.value().text; }

 private:
  void read() {
    do {
      for (const auto& board : {overview.opened_board(), overview.coming_board()}) {
        if (board && fed_.insert(board).second) feed(*board);
      }
      rows();
    } while (overview.is_reading());
  }

  // Records end in the middle of lines, and a Read starts with a whole one.
  void feed(Board& board) {
    constexpr std::size_t kRecord = 50'001;
    const std::size_t wanted =
        board.first_byte().value_or(text_.size() - std::min(text_.size(), Scrollback::kTailBytes));
    std::size_t at = wanted / kRecord * kRecord;
    board.add(info_);
    board.start(info_.key, at);
    for (; at < text_.size() && !board.timeline().is_full(); at += kRecord) {
      board.write(info_.key, std::string_view(text_).substr(at, kRecord), now);
    }
    board.set_behind(at < text_.size());
  }

  std::string text_;
  streams::Info info_;
  std::set<std::shared_ptr<Board>> fed_;
};

// An escape that draws nothing makes each line heavy, so that a few hundred fill a window.
std::string heavy_lines(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += "line " + std::to_string(i) + ".\x1b]0;" + std::string(10'000, 't') + "\a\n";
  return text;
}

TEST(Scrollback, PagingUpPassesEveryLineOnceOnItsWayToTheFirst) {
  History history(heavy_lines(330));
  for (int top = 309; top > 1; top = std::max(top - 21, 1)) {
    ASSERT_EQ(history.body().at(0), "line " + std::to_string(top) + ".");
    history.go({"PageUp"});
  }
  EXPECT_EQ(history.body().at(0), "line 1.");
  history.go({"End"});
  EXPECT_EQ(history.body().back(), "line 330.");
  EXPECT_THAT(history.screen(), Not(HasSubstr("scrolled")));
}

TEST(Scrollback, ASearchGoesOnInEarlierHistoryAndSaysWhereItEnds) {
  History history(heavy_lines(330));
  history.search("line 2?5\\.");
  history.go({"y"});
  EXPECT_EQ(history.copied(), "line 25.");
  history.go({"n", "n"});
  EXPECT_THAT(history.screen(), HasSubstr("no earlier line matches"));
  history.go({"y"});
  EXPECT_EQ(history.copied(), "line 5.");
}

TEST(Scrollback, ASearchFromTheStartFindsTheFirstMatch) {
  History history(std::string(40, '\n') + "error one\nerror two\n" + std::string(40, '\n'));
  history.go({"Home"});
  history.search("error");
  history.go({"y"});
  EXPECT_EQ(history.copied(), "error one");
  history.search("absent");
  EXPECT_THAT(history.screen(), HasSubstr("no line matches absent"));
}

TEST(Scrollback, EscapeStopsAMoveAndKeepsThePlace) {
  History history(heavy_lines(230));
  history.press({"Home"});
  EXPECT_THAT(history.screen(), HasSubstr("Escape stops"));
  EXPECT_TRUE(history.overview.must_wait({'v'}));
  history.press({"Escape"});
  EXPECT_EQ(history.overview.coming_board(), nullptr);
  EXPECT_EQ(history.body().back(), "line 230.");
}

TEST(Scrollback, ASelectionIsCopiedAsPlainWholeLines) {
  const std::string wide = std::string(100, 'w') + " " + std::string(100, 'x');
  History history("one\n\x1b[31mtwo\x1b[0m  \n" + wide + "\n\n  four\nfive\n");
  history.go({"v", "Up", "v", "Up", "Up", "Up"});
  EXPECT_NE(history.style_of("two").attributes & text::Style::inverse, 0);
  EXPECT_EQ(history.style_of("five").attributes & text::Style::inverse, 0);
  history.go({"y"});
  EXPECT_EQ(history.copied(), "two\n" + wide + "\n\n  four");
  history.go({"v", "Escape", "y"});
  EXPECT_EQ(history.copied(), "one\ntwo\n" + wide + "\n\n  four\nfive");
}

}  // namespace
}  // namespace perdix::overview
