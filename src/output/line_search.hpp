#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "output/spool.hpp"
#include "text/regex.hpp"

namespace perdix::output {

/// Finds the lines of one transcript that match, and writes them as `name:line:text`. It searches many lines at a time.
class LineSearch {
 public:
  using Sink = std::function<void(std::string_view)>;

  /// A longer line waits for its end in a file.
  static constexpr std::size_t kLongestInMemory = std::size_t{4} << 20;

  /// `regex` matches within lines.
  LineSearch(text::Regex regex, std::string_view name, bool colour, Sink sink);

  void feed(std::string_view text);
  /// The text ends with a line end.
  void finish() { search(); }

 private:
  void search();
  void search_lines(std::string_view lines);
  void write_label();
  void write_text(std::string_view line);

  text::Regex regex_;
  std::string name_;
  bool colour_;
  Sink sink_;
  std::string buffer_;
  std::size_t searched_at_ = 0;  // The buffer's size after the last search. That much holds no line end.
  std::uint64_t line_ = 1;       // The number of the buffer's first.
  Spool long_line_;              // What has left the buffer of a line that is too long for it.
};

}  // namespace perdix::output
