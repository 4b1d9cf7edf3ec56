#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "output/spool.hpp"
#include "text/regex.hpp"

namespace perdix::output {

/// How many lines are shown around a match.
struct Context {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  bool separates = false;  // Groups of lines that are not neighbours have a separator between them.
};

/// Finds the lines of one transcript that match, and writes them as `name:line:text`, and those around them as
/// `name-line-text`. It searches many lines at a time.
class LineSearch {
 public:
  using Sink = std::function<void(std::string_view)>;

  /// A longer line waits for its end in a file.
  static constexpr std::size_t kLongestInMemory = std::size_t{4} << 20;

  struct Options {
    bool colour = false;
    Context context;
    bool only_first = false;  // Later matches are lines like any other.
  };

  static std::string separator(bool colour);

  /// `regex` matches within lines.
  LineSearch(text::Regex regex, std::string_view name, Options options, Sink sink);

  void feed(std::string_view text);
  /// The text ends with a line end.
  void finish() { search(); }

  bool has_matched() const { return written_through_ != 0; }
  bool owes_context() const { return owed_ != 0; }

 private:
  struct Kept {
    Spool text;
    std::uint64_t lines = 0;
  };

  void search();
  void search_lines(std::string_view lines);
  /// Takes whole lines that do not match.
  void pass(std::string_view lines);
  void write_kept();
  void write_label(std::uint64_t line, char mark);
  void write_text(std::string_view line);

  text::Regex regex_;
  std::string name_;
  Options options_;
  Sink sink_;
  std::string buffer_;
  std::size_t searched_at_ = 0;  // The buffer's size after the last search. That much holds no line end.
  std::uint64_t line_ = 1;       // The number of the buffer's first.
  Spool long_line_;              // What has left the buffer of a line that is too long for it.
  std::uint64_t written_through_ = 0;
  std::uint64_t owed_ = 0;  // Lines after the last match.
  // The last lines that were not written. Once `newer_` has enough for a match's context, it replaces `older_`.
  Kept older_;
  Kept newer_;
};

}  // namespace perdix::output
