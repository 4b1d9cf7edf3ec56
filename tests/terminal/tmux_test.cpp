// Sends the same bytes and sizes to perdix and to real tmux. What the two do differently on purpose is left out here,
// and tested against xterm's manual in screen_test.cpp. PERDIX_TEST_SEEDS tries more seeds.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "os/process.hpp"
#include "terminal/twin_terminals.hpp"

namespace perdix::test {
namespace {

using terminal::Size;
using testing::HasSubstr;
using testing::PrintToString;

/// tmux keeps no tabs, and counts erased cells as spaces.
std::vector<std::string> words_of_lines(const std::string& text) {
  std::vector<std::string> lines;
  for (const std::string& line : split_lines(text)) {
    std::string words;
    for (const char byte : line) {
      const bool is_space = byte == ' ' || byte == '\t';
      if (!is_space || (!words.empty() && words.back() != ' ')) words += is_space ? ' ' : byte;
    }
    if (words.ends_with(' ')) words.pop_back();
    lines.push_back(words);
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// Without spaces or line ends, where a row's end may or may not have wrapped.
std::string letters_of(std::string text) {
  std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\t' || byte == '\n'; });
  return text;
}

class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  int below(int count) { return static_cast<int>(random_() % count); }
  Size size() { return {9 + below(30), 3 + below(9)}; }
  std::string number(int most) { return below(4) == 0 ? "" : std::to_string(below(most + 1)); }
  std::string sequence(int most, std::string_view commands) {
    const std::string start = "\x1b[" + number(most);
    return start + commands[below(static_cast<int>(commands.size()))];
  }
  std::string text(int most, bool with_wide = false) {
    std::string text;
    for (int count = 1 + below(most); count > 0; --count) {
      if (with_wide && below(6) == 0) {
        text += below(2) == 0 ? "日" : "e\u0301";
      } else {
        text += static_cast<char>('a' + below(26));
      }
    }
    return text;
  }

  /// Output that is made of lines.
  std::string log(bool with_wide) {
    switch (below(8)) {
      case 0: return "\x1b[" + std::to_string(31 + below(6)) + "m";
      case 1: return " ";
      case 2:
      case 3: return "\r\n";
      default: return text(25, with_wide);
    }
  }

  /// What a line editor or a progress bar writes.
  std::string edit() {
    switch (below(12)) {
      case 0: return "\r";
      case 1: return "xy\b";
      case 2: return sequence(5, "CDG");
      case 3: return sequence(2, "AB");
      case 4: return sequence(2, "K");
      case 5: return below(2) == 0 ? sequence(3, "G") + sequence(3, "@") : "\x1b[D" + sequence(3, "PX");
      case 6: return "\t";
      case 7:
      case 8: return "\r\n";
      default: return text(12);
    }
  }

  /// What a program that fills the screen writes.
  std::string paint(Size size) {
    switch (below(22)) {
      case 0:
      case 1:
      case 2: return place(size) + "H";
      case 3: return sequence(size.rows, "dEF");
      case 4: return sequence(2, "J");
      case 5: return sequence(3, "ST");
      case 6: return "\x1b[r" + place(size) + "H" + sequence(3, "LM") + "\r";
      case 7: {
        const int top = 1 + below(size.rows);
        return "\x1b[" + std::to_string(top) + ";" + std::to_string(1 + below(size.rows + 1)) + "r";
      }
      case 8: return std::string("\x1b") + "DEMM"[below(4)];
      case 9:
        return "\x1b[D\x1b"
               "7" +
               place(size) + "H" + text(5) +
               "\x1b"
               "8";
      case 10: return "\r" + text(2) + sequence(5, "b");
      case 11: return "\r\x1b[4h" + text(5) + "\x1b[4l";
      case 12: return "\r\x1b[?7l" + text(45) + "\x1b[?7h\r";
      case 13: return below(2) == 0 ? "\x1b[D\x1bH" : sequence(2, "Z");
      case 14: return "\n";
      default: return edit();
    }
  }

 private:
  std::string place(Size size) {
    const std::string row = number(size.rows + 1);
    return "\x1b[" + row + ";" + number(size.columns + 1);
  }

  std::mt19937 random_;
};

class BesideTmux : public TwinTerminals {
 protected:
  static unsigned seeds() { return std::stoi(os::variable("PERDIX_TEST_SEEDS").value_or("12")); }

  void begin_story(Size size) {
    story_.clear();
    start(size);
  }

  /// Fails unless both then show the same.
  void show(const std::string& bytes) {
    story_ += PrintToString(size_.columns) + "x" + PrintToString(size_.rows) + " " + PrintToString(bytes) + "\n";
    write(bytes);
    shown_ = pane_screen();
    ASSERT_EQ(job_screen(), shown_) << story_;
    // tmux reports a column past the edge while a wrap is pending.
    ASSERT_EQ(job_cursor_.column, std::min(pane_cursor_.column, size_.columns)) << story_;
    ASSERT_EQ(job_cursor_.row, pane_cursor_.row) << story_;
  }

  template <class Make>
  void show_some(int count, const Make& make) {
    std::string bytes;
    for (; count > 0; --count) bytes += make();
    show(bytes);
  }

  /// Calls `after_output` each time that both have shown the same.
  template <class Then>
  void play(const std::string& name, const Then& after_output) {
    bool has_started = false;
    for (const Fields& event : parse_json_lines(os::read_file(os::Path(PERDIX_RECORDINGS) / (name + ".jsonl")))) {
      if (event.contains("output")) {
        story_.clear();
        ASSERT_NO_FATAL_FAILURE(show(event.at("output")));
        after_output();
      } else {
        const Size size{std::stoi(event.at("columns")), std::stoi(event.at("rows"))};
        std::exchange(has_started, true) ? resize(size) : begin_story(size);
      }
    }
  }

  std::string shown_;
  std::string story_;
};

TEST_F(BesideTmux, ResizesReflowALogAlike) {
  for (unsigned seed = 0; seed < seeds(); ++seed) {
    Chance chance(seed);
    const bool with_wide = seed % 4 == 0;  // tmux misplaces the cursor when it wraps those anew.
    begin_story(chance.size());
    for (int round = 0; round < 4; ++round) {
      ASSERT_NO_FATAL_FAILURE(show_some(chance.below(25), [&] { return chance.log(with_wide); })) << "seed " << seed;
      resize({with_wide ? size_.columns : chance.size().columns, chance.size().rows});
    }
    ASSERT_NO_FATAL_FAILURE(show("")) << "seed " << seed;
    ASSERT_EQ(words_of_lines(job_lines()), words_of_lines(pane_lines())) << "seed " << seed << "\n" << story_;
  }
}

TEST_F(BesideTmux, EditedLinesEndUpAlike) {
  for (unsigned seed = 0; seed < seeds(); ++seed) {
    Chance chance(seed);
    begin_story(chance.size());
    for (int round = 0; round < 4; ++round) {
      ASSERT_NO_FATAL_FAILURE(show_some(25, [&] { return chance.edit(); })) << "seed " << seed;
    }
    ASSERT_EQ(letters_of(job_lines()), letters_of(pane_lines())) << "seed " << seed << "\n" << story_;
  }
}

TEST_F(BesideTmux, PaintedScreensAreAlikeAndTheirLastIsInTheTranscript) {
  for (unsigned seed = 0; seed < seeds(); ++seed) {
    Chance chance(seed);
    begin_story(chance.size());
    for (int round = 0; round < 4; ++round) {
      if (round % 2 == 1) write(round == 1 ? "\r\x1b[?1049h" : "\x1b[?1049l");
      ASSERT_NO_FATAL_FAILURE(show_some(25, [&] { return chance.paint(size_); })) << "seed " << seed;
      const std::string transcript = letters_of(job_lines());
      for (const std::string& row : split_lines(shown_)) {
        ASSERT_THAT(transcript, HasSubstr(letters_of(row))) << "seed " << seed << "\n" << story_;
      }
    }
  }
}

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how gtest adds a parameter to a fixture.
class ShellBesideTmux : public BesideTmux, public testing::WithParamInterface<const char*> {};

TEST_P(ShellBesideTmux, HasTheSameScreensAndTheSameLines) {
  ASSERT_NO_FATAL_FAILURE(play(GetParam(), [] {}));
  const std::vector<std::string> lines = words_of_lines(job_lines());
  EXPECT_EQ(letters_of(job_lines()), letters_of(pane_lines()));
  EXPECT_EQ(lines.at(0), "$ echo remove old/cache today");
  // tmux breaks this one where zsh has made it wrap.
  EXPECT_THAT(lines.at(2), testing::MatchesRegex("\\$ echo first word0( word[0-9]){8} 日本語"));
}

INSTANTIATE_TEST_SUITE_P(Recorded, ShellBesideTmux, testing::Values("bash", "zsh"),
                         [](const auto& each) { return each.param; });

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how gtest adds a parameter to a fixture.
class PainterBesideTmux : public BesideTmux, public testing::WithParamInterface<const char*> {};

TEST_P(PainterBesideTmux, HasTheSameScreensAndATranscriptOfJustTheirLines) {
  std::set<std::string> rows;
  // These were written, and were gone before the program paused.
  std::string screens = "▽\n:...skipping...\n";
  ASSERT_NO_FATAL_FAILURE(play(GetParam(), [&] {
    for (const std::string& row : split_lines(shown_)) rows.insert(letters_of(row));
    screens += letters_of(pane_lines()) + "\n";
  }));
  const std::string transcript = job_lines();
  const std::string letters = letters_of(transcript);
  for (const std::string& row : rows) EXPECT_NE(letters.find(row), std::string::npos) << "shown, but missing: " << row;
  for (const std::string& line : split_lines(transcript)) {
    EXPECT_NE(screens.find(letters_of(line)), std::string::npos) << "never shown: " << line;
  }
}

INSTANTIATE_TEST_SUITE_P(Recorded, PainterBesideTmux, testing::Values("vim", "less", "top", "curses"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace perdix::test
