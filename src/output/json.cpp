#include "output/json.hpp"

#include <array>
#include <cmath>
#include <cstdio>

#include "utf8/ascii.hpp"
#include "utf8/utf8.hpp"

namespace perdix::output {

// NOLINTBEGIN(misc-no-recursion): no deeper than an array's dimensions.
Json json_value(const Value& value) {
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real)) {
    return std::isnan(*real) ? "NaN" : (*real < 0 ? "-Infinity" : "Infinity");
  }
  const auto convert = []<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::vector<Value>>) {
      Json list = Json::array();
      for (const Value& element : held) list.push_back(json_value(element));
      return list;
    } else {
      return Json(held);
    }
  };
  return std::visit(convert, value);
}
// NOLINTEND(misc-no-recursion)

Json json_gap(const streams::Gap& gap) {
  const auto count = [&gap](detail::u64 number) { return gap.is_counted ? Json(number) : Json(); };
  return {{"reason", gap.reason}, {"records", count(gap.missing.records)}, {"bytes", count(gap.missing.bytes)}};
}

std::string json_line(const Json& object) {
  std::string text = streams::to_text(object);
  if (text::printable_ascii_prefix(text) == text.size()) return std::move(text) + '\n';
  std::string line;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t plain = text::printable_ascii_prefix(rest);
    line += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    if (const char32_t character = text::take_character(rest); text::is_control(character)) {
      std::array<char, 16> escaped{};
      std::snprintf(escaped.data(), escaped.size(), "\\u%04x", static_cast<unsigned>(character));
      line += escaped.data();
    } else {
      text::append_utf8(character, line);
    }
  }
  return std::move(line) + '\n';
}

}  // namespace perdix::output
