#pragma once

#include <string>
#include <string_view>

namespace perdix::text {

struct Character {
  enum class Status : unsigned char { whole, cut, invalid };
  Status status;
  std::size_t size;  // If invalid, the bytes before the one that broke it, and at least 1.
};

/// `bytes` is not empty.
Character first_character(std::string_view bytes);

/// How many bytes at the start are whole characters of UTF-8.
std::size_t valid_prefix(std::string_view bytes);

inline bool is_utf8(std::string_view bytes) { return valid_prefix(bytes) == bytes.size(); }

/// For a whole file. Only its NULs tell UTF-16 with no byte-order mark from UTF-8.
inline bool is_utf8_text(std::string_view bytes) {
  return is_utf8(bytes) && bytes.find('\0') == std::string_view::npos;
}

/// Turns any bytes into valid UTF-8. A character split between feeds comes whole in the later one. A stray byte, or the
/// start of a character that breaks off, becomes one U+FFFD: Unicode's rule of maximal subparts.
class Utf8Repair {
 public:
  void feed(std::string_view bytes, std::string& out);

  /// Appends U+FFFD if bytes were waiting for the rest of a character.
  void finish(std::string& out);

  /// `feed` without the copy: takes a run of whole characters, perhaps none, off the front of `bytes`.
  /// The result lasts until the next call.
  std::string_view take(std::string_view& bytes);

  bool in_character() const { return !held_.empty(); }
  const std::string& held() const { return held_; }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(held_);
  }

 private:
  std::string_view continue_held(std::string_view& bytes);

  std::string held_;      // The start of a valid character: three bytes at most.
  std::string repaired_;  // What `take` returns when that is not a piece of its input.
};

/// Takes the first character off `utf8`, which is not empty. A byte that starts no whole character gives U+FFFD.
char32_t take_character(std::string_view& utf8);

void append_utf8(char32_t character, std::string& out);

/// Whether it is a control, a separator of lines, or sets the direction of what follows it.
constexpr bool is_control(char32_t character) {
  return character < U' ' || (character >= 0x7F && character < 0xA0) || (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

constexpr bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace perdix::text
