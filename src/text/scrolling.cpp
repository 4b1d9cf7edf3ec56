#include "text/scrolling.hpp"

#include <cstring>

#include "utf8/ascii.hpp"

namespace perdix::text {

std::size_t plain_prefix(std::string_view bytes) {
  // For a byte or a vector of them. Those above 0x7F are negative.
  const auto is_special = [](auto each) {
    return (each < ' ' || each == '\x7f') && each != '\n' && each != '\r' && each != '\t';
  };
  return detail::scan(bytes, is_special, detail::kKeepNothing);
}

std::size_t scrolled_away(std::string_view plain, int lines) {
  std::size_t end = plain.size();
  for (; lines >= 0 && end != 0; --lines) {
    const void* found = memrchr(plain.begin(), '\n', end);
    end = found != nullptr ? static_cast<const char*>(found) - plain.begin() : 0;
  }
  // The rest must not depend on the column either.
  return end != 0 && plain[end - 1] == '\r' ? end - 1 : 0;
}

}  // namespace perdix::text
