#include "overview/highlighter.hpp"

#include <algorithm>
#include <cctype>
#include <perdix/error.hpp>

#include "utf8/utf8.hpp"

namespace perdix::overview {
namespace {

using text::Regex;

constexpr std::string_view kErrorWords =
    R"(\b(?:(?i:errors?|fatal|panic(?:ked)?|traceback|exception|fail(?:ed|ures?)|aborted|segmentation fault|)"
    R"(out of memory|nan)|FAIL|CRITICAL|[A-Z]\w*(?:Error|Exception))\b)";
constexpr std::string_view kWarningWords = R"(\b(?:(?i:warn(?:ings?)?|deprecated)|[A-Z]\w*Warning)\b)";

// Finding the next match may read all the rest of the text, so finding every one could take quadratic time.
constexpr std::size_t kMaxMatches = 256;

bool starts_with_label(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  const std::size_t end = text.find_first_of(" :=", start);
  return end != std::string_view::npos && end > start && text[end] != ' ';
}

// In `error: 0 is no index` the number counts nothing. It does after a plural, or before the next label.
bool is_counted_zero(std::string_view word, std::string_view after) {
  const bool is_assigned = after.starts_with("=0");
  if (!is_assigned && !after.starts_with(": 0")) return false;
  after.remove_prefix(after.find('0') + 1);
  if (after.empty() || after[0] == ',') return true;
  return after[0] == ' ' && (is_assigned || word.ends_with('s') || word.ends_with('S') || starts_with_label(after));
}

// `0 errors`, `no warnings` and `failed: 0` are good news, and `error.cpp` and `--fatal` are only names.
bool is_false_positive(std::string_view text, Regex::Match word) {
  const std::string_view before = text.substr(0, word.begin);
  const std::string_view after = text.substr(word.end);
  const auto follows = [&](std::string_view other) {
    if (!before.ends_with(other)) return false;
    return before.size() == other.size() ||
           std::string_view(" ([,").find(before[before.size() - other.size() - 1]) != std::string_view::npos;
  };
  // In `warnings: 0 errors: 3` the 0 belongs to the word before.
  const bool is_next_label = before.ends_with(": 0 ") && after.starts_with(':');
  if ((follows("0 ") && !is_next_label) || follows("no ") || follows("No ") || before.ends_with("--")) return true;
  if (after.size() > 1 && after[0] == '.' && std::islower(static_cast<unsigned char>(after[1])) != 0) return true;
  return is_counted_zero(text.substr(word.begin, word.end - word.begin), after);
}

void find_all(const Regex& regex, std::string_view text, Matches& matches) {
  std::size_t from = 0;
  for (std::size_t tries = 0; tries < kMaxMatches; ++tries) {
    const std::optional<Regex::Match> match = regex.find(text, from);
    if (!match) return;
    if (match->end > match->begin) matches.push_back(*match);
    from = std::max(match->end, match->begin + 1);
    while (from < text.size() && text::is_continuation(text[from])) ++from;
  }
}

std::string as_plain_text(std::string_view typed) {
  std::string pattern;
  for (const char byte : typed) {
    if (std::ispunct(static_cast<unsigned char>(byte)) != 0) pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

}  // namespace

Highlighter::Highlighter(std::vector<Regex> own)
    : errors_(kErrorWords), warnings_(kWarningWords), own_(std::move(own)) {}

Concern Highlighter::concern(std::string_view text, Level level) const {
  // Where a program gives a level, it knows better than its words.
  const bool by_words = level == Level::info;
  if (level == Level::error || (by_words && !find(text, Concern::error).empty())) return Concern::error;
  if (level == Level::warning || (by_words && !find(text, Concern::warning).empty())) return Concern::warning;
  return find(text, Concern::marked).empty() ? Concern::none : Concern::marked;
}

Matches Highlighter::find(std::string_view text, Concern concern) const {
  Matches matches;
  if (concern == Concern::marked) {
    for (const Regex& regex : own_) find_all(regex, text, matches);
  } else if (concern != Concern::none) {
    find_all(concern == Concern::error ? errors_ : warnings_, text, matches);
    std::erase_if(matches, [&](Regex::Match word) { return is_false_positive(text, word); });
  }
  return matches;
}

Query::Query(std::string typed) : typed_(std::move(typed)) {
  if (typed_.empty()) return;
  const Regex::Options options{.ignore_case =
                                   std::ranges::none_of(typed_, [](char c) { return c >= 'A' && c <= 'Z'; })};
  try {
    regex_.emplace(typed_, options);
  } catch (const Error&) {
    regex_.emplace(as_plain_text(typed_), options);
  }
}

Matches Query::find(std::string_view text) const {
  Matches matches;
  if (regex_) find_all(*regex_, text, matches);
  return matches;
}

}  // namespace perdix::overview
