#include "text/regex.hpp"

#include <re2/re2.h>

#include <perdix/error.hpp>

#include <algorithm>
#include <string>

#include "utf8/ascii.hpp"

namespace perdix::text {
namespace {

constexpr std::size_t kMaxWordBytes = 64;  // At worst, all of it is compared at each place.

bool is_plain_word(std::string_view pattern) {
  return pattern.size() <= kMaxWordBytes && printable_ascii_prefix(pattern) == pattern.size() &&
         pattern.find_first_of(R"(\^$.|?*+()[]{})") == std::string_view::npos;
}

}  // namespace

Regex::Regex(std::string_view pattern, Options options) {
  RE2::Options settings;
  settings.set_log_errors(false);
  settings.set_never_capture(true);
  settings.set_case_sensitive(!options.ignore_case);
  settings.set_never_nl(options.within_lines);
  const std::string written(pattern);
  if (!options.ignore_case && is_plain_word(pattern)) word_ = pattern;
  // Alone first, so that an error is about nothing but what the user wrote.
  compiled_ = std::make_shared<RE2>(written, settings);
  if (compiled_->ok()) compiled_ = std::make_shared<RE2>("(?m)" + written, settings);
  if (compiled_->ok()) return;
  const std::string& error = compiled_->error();
  const bool unsupported =
      compiled_->error_code() == RE2::ErrorBadPerlOp || compiled_->error_code() == RE2::ErrorBadEscape;
  throw Error("'" + written + "' is not a regular expression: " + error.substr(0, error.find(": ")) +
              (unsupported ? " (RE2's syntax has no look-around or back-references)"
                           : " (a \\ makes a special character plain)"));
}

std::optional<Regex::Match> Regex::find(std::string_view text, std::size_t from, std::size_t to) const {
  to = std::min(to, text.size());
  if (from > to) return std::nullopt;
  if (!word_.empty()) {
    const std::size_t at = find_word(text.substr(from, to - from), word_);
    return at != std::string_view::npos ? std::optional(Match{from + at, from + at + word_.size()}) : std::nullopt;
  }
  const re2::StringPiece whole(text.empty() ? "" : text.data(), text.size());
  re2::StringPiece found;
  if (!compiled_->Match(whole, from, to, RE2::UNANCHORED, &found, 1)) return std::nullopt;
  const auto begin = static_cast<std::size_t>(found.data() - whole.data());
  return Match{begin, begin + found.size()};
}

}  // namespace perdix::text
