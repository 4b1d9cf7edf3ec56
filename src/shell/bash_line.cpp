#include "shell/bash_line.hpp"

namespace perdix::shell {
namespace {

constexpr std::string_view kSpecial = " \t\\'\"$`!&|;<>()[]{}*?~#^=:@";
constexpr std::string_view kSpecialInQuotes = "\\\"$`";

bool is_among(char c, std::string_view characters) { return characters.find(c) != std::string_view::npos; }

}  // namespace

BashLine::BashLine(std::string_view line, std::string_view replaced) : words(1) {
  const std::size_t replaced_from = line.size() - (line.ends_with(replaced) ? replaced.size() : 0);
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0;; ++at) {
    if (at <= replaced_from) {
      kept = words.back().size();
      open_quote = quote;
    }
    if (at >= line.size()) break;
    const char c = line[at];
    if (quote == 0 && is_among(c, " \t\n")) {
      if (in_word) words.emplace_back();
      in_word = false;
      continue;
    }
    in_word = true;
    const bool is_last = at + 1 == line.size();
    if (c == '\\' && (quote == 0 || (quote == '"' && (is_last || is_among(line[at + 1], kSpecialInQuotes))))) {
      if (!is_last) words.back() += line[++at];
    } else if (quote == 0 ? is_among(c, "'\"") : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
}

std::string BashLine::replacement(std::string_view word) const {
  std::string quoted;
  for (const char c : word.substr(std::min(kept, word.size()))) {
    if (open_quote != 0 && c == (open_quote == '"' ? '!' : '\'')) {
      quoted += {open_quote, '\\', c, open_quote};  // Nothing within the quotes can make it plain.
      continue;
    }
    if (open_quote != '\'' && is_among(c, open_quote == 0 ? kSpecial : kSpecialInQuotes)) quoted += '\\';
    quoted += c;
  }
  // Readline closes the quote, unless the last character is one.
  if (open_quote != 0 && quoted.ends_with(open_quote)) quoted += open_quote;
  return quoted;
}

}  // namespace perdix::shell
