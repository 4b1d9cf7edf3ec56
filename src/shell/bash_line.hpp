// Bash hands a completion function words that are still quoted, and cut at each `:`, `=` and `@`, and inserts what
// comes back as it is. So the line is read here, and each offer quoted here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perdix::shell {

struct BashLine {
  /// `line` runs up to the cursor. `replaced` is its end that Readline will replace.
  BashLine(std::string_view line, std::string_view replaced);

  /// What to replace it with, to make the last word `word`.
  std::string replacement(std::string_view word) const;

  std::vector<std::string> words;  // Without their quotes. The last is under the cursor, and may be empty.
  std::size_t kept = 0;            // How much of that stays.
  char open_quote = 0;             // Where the replaced part begins.
};

}  // namespace perdix::shell
