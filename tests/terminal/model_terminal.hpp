#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "terminal/size.hpp"
#include "text/samples.hpp"

namespace perdix::test {

/// A terminal in raw mode that knows only what a merged view may send, and fails the test on anything else.
/// It does not wrap: a row may reach the last column only while wrapping is on, and then counts as one row.
class ModelTerminal {
 public:
  explicit ModelTerminal(terminal::Size size) : size_(size) {}

  void feed(std::string_view bytes) {
    const auto characters = decode(bytes);
    ASSERT_TRUE(characters);
    for (std::u32string_view rest = *characters; !rest.empty(); rest.remove_prefix(1)) {
      if (rest.starts_with(U"\x1b[")) {
        const std::size_t end = rest.find_first_not_of(U"0123456789;:?", 2);
        ASSERT_LT(end, rest.size());
        sequence(std::string(rest.begin() + 2, rest.begin() + end + 1));
        rest.remove_prefix(end);
      } else {
        put(rest[0]);
      }
    }
    EXPECT_TRUE(wrapping_ && !coloured_ && column_ == 0) << "the terminal is not as it was found";
  }

  /// Every row, those that scrolled off too, up to the last that is not empty.
  std::vector<std::string> rows() const {
    std::vector<std::string> rows = rows_;
    while (!rows.empty() && rows.back().empty()) rows.pop_back();
    return rows;
  }

  std::size_t cursor_row() const { return row_; }

 private:
  void put(char32_t character) {
    if (character == U'\r') {
      column_ = 0;
    } else if (character == U'\n') {
      EXPECT_FALSE(coloured_);
      if (++row_ == rows_.size()) rows_.emplace_back();
    } else {
      const auto code = static_cast<utf8proc_int32_t>(character);
      ASSERT_NE(utf8proc_category(code), UTF8PROC_CATEGORY_CC);
      ASSERT_TRUE(column_ > 0 || rows_[row_].empty() || utf8proc_charwidth(code) == 0 || after_mark_)
          << "drew over a row that was not erased";
      utf8proc_uint8_t bytes[4];
      rows_[row_].append(bytes, bytes + utf8proc_encode_char(code, bytes));
      column_ += utf8proc_charwidth(code);
      after_mark_ = column_ == 0;
      EXPECT_TRUE(wrapping_ || column_ < size_.columns) << "reaches the last column: " << rows_[row_];
    }
  }

  void sequence(const std::string& body) {
    if (body.back() == 'm') {
      coloured_ = body != "0m";
    } else if (body == "?7h" || body == "?7l") {
      wrapping_ = body == "?7h";
    } else if (body == "K" && column_ == 0) {
      rows_[row_].clear();
    } else if (body == "J" && rows_[row_].empty()) {
      rows_.resize(row_ + 1);
    } else if (body == "C") {
      ++column_;
    } else if (body.back() == 'A') {
      const int count = std::max(std::stoi(body), 1);
      ASSERT_LT(count + 1, size_.rows) << "the footer is not shorter than the screen";
      row_ -= static_cast<std::size_t>(count);
    } else {
      ADD_FAILURE() << "unexpected sequence " << body;
    }
  }

  terminal::Size size_;
  std::vector<std::string> rows_{1};
  std::size_t row_ = 0;
  int column_ = 0;
  bool after_mark_ = false;
  bool wrapping_ = true;
  bool coloured_ = false;
};

}  // namespace perdix::test
