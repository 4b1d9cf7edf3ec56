#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

// Inputs for property tests, and checks that share no code with what they check.
namespace perdix::test {

/// Random bytes among pieces of escapes and characters, which bytes alone would seldom form.
inline std::string hostile_bytes(std::mt19937& random, int pieces) {
  constexpr std::string_view kPieces[] = {
      "\x1b",     "\x1b[",    "\x1b]",    "\x1bP",   "\x1b\\",   "\x1b(",
      "\x1b[?",   "\x1b[31m", "\x1b[0m",  "\x1b[K",  "\x1b[1K",  "\x1b[3D",
      "\x1b[5C",  "\x1b[2A",  "\x1b[6n",  "\x1b[2J", "\x1b[4:3", "\x1b[38;5;",
      "\xC2\x9B", "\xC2\x9D", "\xF0\x9F", "\xE6",    "\xCC\x81", "\xEF\xBB\xBF",
      "日",       "本語",     "🙂",       "\r",      "\n",       "\b",
      "\t",       "\a",       ";",        ":",       "1",        "99999",
      "m",        "G",        "h",        " ",       "a word",   "some longer run of text"};
  std::string bytes;
  for (int i = 0; i < pieces; ++i) {
    if (random() % 5 == 0) {
      bytes += static_cast<char>(random());
    } else {
      bytes += kPieces[random() % std::size(kPieces)];
    }
  }
  return bytes;
}

inline std::vector<std::string_view> random_split(std::mt19937& random, std::string_view bytes) {
  std::vector<std::string_view> pieces;
  while (!bytes.empty()) {
    pieces.push_back(bytes.substr(0, random() % 6));
    bytes.remove_prefix(pieces.back().size());
  }
  return pieces;
}

/// What a filter with `feed` and `finish` makes of `pieces`.
template <class Filter>
std::string filtered(const std::vector<std::string_view>& pieces) {
  Filter filter;
  std::string out;
  for (const std::string_view piece : pieces) filter.feed(piece, out);
  filter.finish(out);
  return out;
}

/// The characters, or nothing if `bytes` is not UTF-8.
inline std::optional<std::u32string> decode(std::string_view bytes) {
  std::u32string characters;
  while (!bytes.empty()) {
    utf8proc_int32_t character = 0;
    const auto* data = reinterpret_cast<const utf8proc_uint8_t*>(bytes.data());
    const utf8proc_ssize_t size = utf8proc_iterate(data, std::ssize(bytes), &character);
    if (size <= 0) return std::nullopt;
    characters += static_cast<char32_t>(character);
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return characters;
}

/// Whether `bytes` is UTF-8 whose only controls are `controls`, and control sequences that end in one of `commands`.
inline bool holds_only(std::string_view bytes, std::u32string_view controls, std::u32string_view commands) {
  const auto characters = decode(bytes);
  if (!characters) return false;
  for (std::u32string_view rest = *characters; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with(U"\x1b[")) {
      rest.remove_prefix(std::min(rest.find_first_not_of(U"0123456789;:", 2), rest.size()));
      if (rest.empty() || commands.find(rest[0]) == std::u32string_view::npos) return false;
    }
    const bool control = rest[0] < 0x20 || (rest[0] >= 0x7F && rest[0] < 0xA0);
    if (control && controls.find(rest[0]) == std::u32string_view::npos) return false;
  }
  return true;
}

inline std::string repeat(std::string_view piece, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += piece;
  return all;
}

}  // namespace perdix::test
