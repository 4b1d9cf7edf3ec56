// Turns any bytes into a hostile session for a JobScreen. Random bytes suit it, and so does a coverage-guided fuzzer.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "terminal/job_screen.hpp"
#include "text/width.hpp"

namespace perdix::test {

/// What is wrong with a screen, or nothing.
inline std::string fault_in(const terminal::Screen& screen) {
  const auto [columns, rows] = screen.size();
  const terminal::Point cursor = screen.cursor();
  if (cursor.column < 0 || cursor.column >= columns || cursor.row < 0 || cursor.row >= rows) return "a lost cursor";
  for (int row = 0; row < rows; ++row) {
    const text::Line& cells = screen.grid()[row].cells;
    for (std::size_t column = 0; column < cells.columns(); ++column) {
      std::string cell;
      cells.append_cell(cell, false, column);
      if (text::display_width(cell) != cells.width_at(column)) return "a cell of the wrong width, or half a character";
    }
    const bool is_too_long = std::cmp_greater(cells.columns(), columns) && !screen.on_alternate_screen();
    if (is_too_long) return "a row that is too long";
  }
  return {};
}

/// Turns bytes into choices, and those into pieces of output.
class Choices {
 public:
  explicit Choices(std::string_view choices) : choices_(choices) {}

  bool are_left() const { return !choices_.empty(); }

  unsigned next(unsigned count) {
    if (choices_.empty()) return 0;
    const auto choice = static_cast<unsigned char>(choices_.front());
    choices_.remove_prefix(1);
    return choice % count;
  }

  template <class T, std::size_t kCount>
  T pick(const T (&options)[kCount]) {
    return options[next(kCount)];
  }

  std::string piece() {
    static constexpr const char* kTexts[] = {
        "a",    "lqk",  "some longer text", "日", "日本語", "🥲", "\u0301", "\u200d", "é", "\r", "\n", "\b", "\t",
        "\x0e", "\x0f", "\xf0\x9f"};
    static constexpr const char* kModes[] = {"4", "20", "?3", "?6", "?7", "?47", "?69", "?1047", "?1048", "?1049"};
    static constexpr const char* kEscapes[] = {"7", "8",  "c",  "D",  "E",  "H",  "M",
                                               "N", "(0", ")0", "(B", "#6", "#8", "P$q"};
    switch (next(8)) {
      case 0: return {static_cast<char>(next(256))};
      case 1: return std::string("\x1b") + pick(kEscapes);
      case 2: {
        const std::string mode = pick(kModes);
        return "\x1b[" + mode + (next(2) == 0 ? "h" : "l");
      }
      case 3:
      case 4: return pick(kTexts);
      default: return sequence();
    }
  }

 private:
  std::string sequence() {
    static constexpr const char* kNumbers[] = {"", "0", "1", "2", "3", "4", "5", "8", "38", "4:3", "999", "4294967297"};
    static constexpr const char* kMarkers[] = {"", "", "", "", "", "", "?", ">"};
    static constexpr const char* kIntermediates[] = {"", "", "", "", "", "", "", "", "!", " ", "$", "'", "\""};
    static constexpr unsigned kCounts[] = {0, 1, 1, 1, 2, 2, 2, 40};
    std::string bytes = std::string("\x1b[") + pick(kMarkers);
    for (unsigned count = pick(kCounts); count > 0; --count) bytes.append(pick(kNumbers)).append(count > 1 ? ";" : "");
    bytes += pick(kIntermediates);
    return bytes + static_cast<char>('@' + next(63));
  }

  std::string_view choices_;
};

class ScreenExercise : private Choices {
 public:
  explicit ScreenExercise(std::string_view choices) : Choices(choices) {}

  /// What went wrong, or nothing. One screen gets each piece whole, and the other a byte at a time.
  std::string run() {
    checkpoint();
    while (are_left()) {
      const unsigned kind = next(40);
      if (kind == 0) {
        whole_.gap();
        bytewise_.gap();
      }
      if (kind <= 1) checkpoint();
      const std::string bytes = piece();
      whole_.feed(bytes);
      for (const char byte : bytes) bytewise_.feed({&byte, 1});
      if (std::string fault = find_fault(); !fault.empty()) return fault;
    }
    return {};
  }

 private:
  void checkpoint() {
    static constexpr int kLengths[] = {-1, 0, 1, 2, 3, 4, 5, 8, 9, 17};
    const streams::Checkpoint checkpoint{
        .at = next(3), .columns = pick(kLengths), .rows = pick(kLengths), .modes = piece(), .origin = next(3)};
    whole_.checkpoint(checkpoint);
    bytewise_.checkpoint(checkpoint);
  }

  bool redraws_as_it_draws() {
    terminal::Canvas fresh(kept_.size());
    whole_.draw(fresh, fresh.bounds());
    whole_.redraw(kept_, kept_.bounds(), false);
    for (int i = 0; i < kSide * kSide; ++i) {
      if (fresh.at(i % kSide, i / kSide) != kept_.at(i % kSide, i / kSide)) return false;
    }
    return true;
  }

  std::string find_fault() {
    if (!redraws_as_it_draws()) return "a change that was not redrawn";
    const terminal::Screen& screen = whole_.screen();
    if (screen.cursor() != bytewise_.screen().cursor() || screen.text() != bytewise_.text()) {
      return "feeds make a difference";
    }
    return fault_in(screen);
  }

  static constexpr int kSide = 5;

  terminal::Canvas kept_{{kSide, kSide}};
  terminal::JobScreen whole_;
  terminal::JobScreen bytewise_;
};

}  // namespace perdix::test
