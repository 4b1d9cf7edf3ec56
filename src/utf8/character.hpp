#pragma once

#include <cstddef>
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

}  // namespace perdix::text
