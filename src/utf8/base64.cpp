#include "utf8/base64.hpp"

namespace perdix::text {

std::string to_base64(std::string_view bytes) {
  std::string encoded;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = (bits << 8) | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      encoded += i <= group.size() ? kBase64Digits[(bits >> (18 - (6 * i))) & 63] : '=';
  }
  return encoded;
}

bool Base64Reader::take(char digit, std::string& bytes) {
  const std::size_t value = kBase64Digits.find(digit);
  if (value == std::string_view::npos) {
    count_ = 0;
    return false;
  }
  bits_ = (bits_ << 6U) | static_cast<std::uint32_t>(value);
  count_ += 6;
  if (count_ >= 8) bytes += static_cast<char>(bits_ >> (count_ -= 8));
  return true;
}

}  // namespace perdix::text
