#include "stream_name.hpp"

#include <array>
#include <bit>
#include <string_view>

namespace demo {
namespace {

// Of a name's 255 bytes, this leaves some for the `/rankN` that perdix adds in a job of several ranks.
constexpr std::size_t kLongestName = 240;

/// The length of the character that `text` starts with, or 0 if it is a control character or not UTF-8.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // Anything lower is an overlong form, or one of the C1 controls.
  constexpr std::array<char32_t, 3> kLowest{0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLowest[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string stream_name(const std::filesystem::path& file) {
  const std::string basename = file.filename();
  std::string name = "demo/";
  for (std::string_view rest = basename; !rest.empty();) {
    // A brace could start a field, such as {host}, which perdix would fill in.
    const std::size_t length = rest.starts_with('{') ? 0 : printable_length(rest);
    const std::string_view character = length == 0 ? "?" : rest.substr(0, length);
    if (name.size() + character.size() > kLongestName) break;
    name += character;
    rest.remove_prefix(character.size());
  }
  return name;
}

}  // namespace demo
