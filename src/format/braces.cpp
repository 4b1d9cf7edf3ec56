#include "format/braces.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <charconv>
#include <string>

namespace perdix::format {

std::string Field::name() const {
  std::string name;
  for (const char* at = escaped_name.begin(); at != escaped_name.end(); ++at) {
    auto byte = static_cast<unsigned char>(*at);
    if (*at == '%' && escaped_name.end() - at > 2 && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3) {
      at += 2;
    } else {
      byte = *at;
    }
    name += static_cast<char>(byte);
  }
  return name;
}

std::string Field::unnumbered() const {
  return "{" + std::string(escaped_name) + (shows_name ? "=:" : ":") + std::string(spec) + "}";
}

Passage BraceReader::next() {
  const std::size_t brace = std::min(rest_.find_first_of("{}"), rest_.size());
  const bool is_doubled = brace + 1 < rest_.size() && rest_[brace + 1] == rest_[brace];
  const std::string_view text = rest_.substr(0, is_doubled ? brace + 1 : brace);
  rest_.remove_prefix(is_doubled ? brace + 2 : brace);
  if (is_doubled || rest_.empty()) return {text, std::nullopt};
  if (rest_.front() == '}') throw Error("the template has a '}' that closes nothing; write '}}' to print one");
  return {text, take_field()};
}

Field BraceReader::take_field() {
  const std::size_t end = rest_.find('}');
  if (end == std::string_view::npos) throw Error("the template has a '{' that is not closed; write '{{' to print one");
  Field field{.whole = rest_.substr(0, end + 1)};
  const std::string_view inside = rest_.substr(1, end - 1);
  rest_.remove_prefix(end + 1);
  if (inside.find('{') != std::string_view::npos) refuse_field(field.whole, "a field cannot hold another");

  const std::string_view name = inside.substr(0, inside.find(':'));
  field.spec = inside.substr(std::min(name.size() + 1, inside.size()));
  const bool is_numbered = !name.empty() && name.front() >= '0' && name.front() <= '9';
  const auto [stop, error] = std::from_chars(name.begin(), name.end(), field.index);
  if (is_numbered ? error != std::errc() || stop != name.end() : name.find_first_of(".[!") != std::string_view::npos) {
    refuse_field(field.whole, "only an argument's number or a name may come before the colon: no '.', '[' or '!'");
  }
  if (!is_numbered) {
    field.index = unnumbered_++;
    field.shows_name = name.ends_with('=');
    field.escaped_name = name.substr(0, name.size() - (field.shows_name ? 1 : 0));
  } else {
    has_numbered_ = true;
  }
  if (has_numbered_ && unnumbered_ > 0) refuse_field(field.whole, "number all the fields, or none");
  return field;
}

void check_argument(const Field& field, std::size_t given) {
  if (field.index < given) return;
  refuse_field(field.whole, "it needs argument " + std::to_string(field.index) + ", counting from 0, and " +
                                std::to_string(given) + " were given");
}

void refuse_field(std::string_view field, std::string_view why) {
  constexpr std::size_t kLongestShown = 40;
  std::string shown(field.substr(0, kLongestShown));
  std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  throw Error("the field " + shown + (field.size() > kLongestShown ? "..." : "") +
              " cannot be printed: " + std::string(why));
}

}  // namespace perdix::format
