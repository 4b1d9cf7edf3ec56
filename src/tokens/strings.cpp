#include "tokens/strings.hpp"

#include <perdix/error.hpp>

#include <array>

#include "tokens/table.hpp"
#include "utf8/base64.hpp"
#include "utf8/utf8.hpp"

namespace perdix::tokens {
namespace {

// A byte that is visible in Latin-1 is that character. The other 68 follow U+00FF, in their order.
constexpr auto kCharacterOfByte = [] {
  std::array<char32_t, 256> characters{};
  char32_t next = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool is_visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = is_visible ? byte : next++;
  }
  return characters;
}();

constexpr auto kByteOfCharacter = [] {
  std::array<int, 256 + 68> bytes{};
  bytes.fill(-1);
  for (int byte = 0; byte < 256; ++byte) bytes[kCharacterOfByte[byte]] = byte;
  return bytes;
}();

}  // namespace

std::optional<std::string> from_base64(std::string_view digits) {
  // Whisper spells its empty token "=".
  if (digits.size() % 4 != 0 && digits != "=") return std::nullopt;
  for (int i = 0; i < 2 && digits.ends_with('='); ++i) digits.remove_suffix(1);

  std::string bytes;
  text::Base64Reader reader;
  for (const char digit : digits) {
    if (!reader.take(digit, bytes)) return std::nullopt;
  }
  return bytes;
}

std::string to_byte_alphabet(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text::append_utf8(kCharacterOfByte[byte], text);
  return text;
}

std::optional<std::string> from_byte_alphabet(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const char32_t character = text::take_character(text);
    if (character >= kByteOfCharacter.size() || kByteOfCharacter[character] < 0) return std::nullopt;
    bytes += static_cast<char>(kByteOfCharacter[character]);
  }
  return bytes;
}

void check_growth(std::string_view token) {
  // A character of four bytes may yet become one space.
  if (token.size() <= 4 * kMaxPieceSize) return;
  throw Error("a token is longer than the limit of " + std::to_string(kMaxPieceSize) + " bytes");
}

void replace_all(std::string& token, std::string_view pattern, std::string_view content) {
  std::size_t found = token.find(pattern);
  if (found == std::string::npos) return;
  std::string result;
  std::size_t from = 0;
  for (; found != std::string::npos; found = token.find(pattern, from)) {
    result.append(token, from, found - from).append(content);
    from = found + pattern.size();
    check_growth(result);
  }
  token = result.append(token, from);
}

}  // namespace perdix::tokens
