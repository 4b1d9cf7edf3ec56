#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdix::streams {

/// Matching takes time in proportion, for each name, while the daemon serves nobody else.
constexpr std::size_t kLongestPattern = 1024;

using Patterns = std::vector<std::string>;

/// Matches whole parts of a name, and all below them. `*` stops at `/`, `**` does not, and `@` picks runs:
/// `@1` is the first, `@-1` the one before the newest, and `@*` all.
class Pattern {
 public:
  /// `exists` tells whether a stream has some name: text that is one is taken literally. With `exact`, such a
  /// name matches nothing below it, unless `/` is added. Throws if it is too long.
  Pattern(std::string_view text, const std::function<bool(std::string_view)>& exists, bool exact = false);

  bool matches(std::string_view name) const;
  bool picks_runs() const { return every_run_ || run_; }
  bool picks_one_run() const { return run_.has_value(); }
  /// Whether it takes this run of a name that it matches, as one that picks no runs does. Without the number of the
  /// name's `newest`, `@-1` takes none.
  bool takes_run(unsigned run, unsigned newest = 0) const {
    return !run_ || (counts_back_ ? newest > run && newest - run == run_ : run == run_);
  }
  bool counts_back() const { return counts_back_; }
  /// Whether it spells this name out.
  bool is(std::string_view name) const { return text_ == name; }
  /// Every name that it matches begins with this.
  std::string_view stem() const { return std::string_view(text_).substr(0, literal_ ? text_.size() : text_.find('*')); }

 private:
  std::string text_;
  bool literal_ = true;
  bool exact_ = false;
  bool every_run_ = false;
  bool counts_back_ = false;
  std::optional<unsigned> run_;
};

/// With no regard to which names exist. No texts stand for `**`.
std::vector<Pattern> parse_patterns(const Patterns& texts);

/// The name that `typed` is most likely a slip for, if any is near enough.
std::optional<std::string> nearest_name(std::string_view typed, const std::vector<std::string_view>& names);

/// How the next function's Error begins, also when a daemon passes it on.
inline constexpr std::string_view kNoMatch = "no stream matches ";

/// Throws the Error for a pattern that matches none of these names. `how` tells `perdix ls` where they are.
[[noreturn]] void refuse_no_match(std::string_view typed, const std::vector<std::string_view>& names,
                                  std::string_view how = "");

/// Throws the Error for a command that takes one stream: `finding`, some `examples`, and what to do.
[[noreturn]] void refuse_several(std::string finding, std::initializer_list<std::string_view> examples);

}  // namespace perdix::streams
