#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace perdix::text {

/// A user's regular expression, in RE2's syntax, which searches UTF-8 in linear time. `^` and `$` match at the ends of
/// each line. Copies are cheap.
class Regex {
 public:
  struct Options {
    bool ignore_case = false;
    bool within_lines = false;  // No match holds a line end, not even one of `\s` or `[^x]`.
  };

  struct Match {
    std::size_t begin;
    std::size_t end;
  };

  /// Throws an Error that says what is wrong with the pattern.
  Regex(std::string_view pattern, Options options);
  explicit Regex(std::string_view pattern) : Regex(pattern, Options{}) {}

  /// The first match between `from` and `to`. It may be empty. `^`, `$` and `\b` see what lies beyond them.
  std::optional<Match> find(std::string_view text, std::size_t from = 0, std::size_t to = std::string_view::npos) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
  std::string word_;  // The pattern, if it means only itself. RE2 is slow to find one that starts with a common letter.
};

}  // namespace perdix::text
