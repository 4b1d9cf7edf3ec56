#include <perdix/error.hpp>

#include <algorithm>
#include <charconv>
#include <optional>

#include "tokens/formats.hpp"
#include "tokens/strings.hpp"
#include "tokens/table_builder.hpp"

namespace perdix::tokens {
namespace {

constexpr std::string_view kBlanks = " \t";

/// Takes off `text` what comes before the first of `separators`, and that separator.
std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view taken = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view before = text;
  const std::string_view line = take_until(text, "\r\n");
  if (before.substr(line.size()).starts_with("\r\n")) text.remove_prefix(1);
  return line;
}

std::string_view take_field(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  return take_until(line, kBlanks);
}

bool is_blank(std::string_view line) { return line.find_first_not_of(kBlanks) == std::string_view::npos; }

struct Ranked {
  std::string bytes;
  std::uint64_t rank = 0;
};

std::optional<Ranked> parse_ranked(std::string_view line) {
  std::optional<std::string> bytes = from_base64(take_field(line));
  const std::string_view digits = take_field(line);
  std::uint64_t rank = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), rank);
  if (!bytes || error != std::errc{} || end != digits.data() + digits.size() || !is_blank(line)) return std::nullopt;
  return Ranked{std::move(*bytes), rank};
}

}  // namespace

bool starts_as_tiktoken(std::string_view contents) {
  while (!contents.empty()) {
    const std::string_view line = take_line(contents);
    if (!is_blank(line)) return parse_ranked(line).has_value();
  }
  return false;
}

std::string compile_tiktoken(std::string_view contents) {
  TableBuilder table;
  for (std::size_t number = 1; !contents.empty(); ++number) {
    const std::string_view line = take_line(contents);
    if (is_blank(line)) continue;
    const std::optional<Ranked> token = parse_ranked(line);
    if (!token) throw Error("line " + std::to_string(number) + " is not a token in base64, a space and a rank");
    if (table.has(token->rank)) {
      throw Error("line " + std::to_string(number) + " repeats the rank " + std::to_string(token->rank));
    }
    const Piece piece{.kind = PieceKind::text, .bytes = token->bytes};
    table.set(token->rank, piece, piece);
  }
  return table.build({});
}

}  // namespace perdix::tokens
