#include "text/scrolling.hpp"

#include <cstring>

#include "utf8/ascii.hpp"

namespace perdix::text {

std::size_t scrolled_away(std::string_view bytes, int lines) {
  // For a byte or a vector of them. Those above 0x7F are negative.
  const auto is_special = [](auto each) {
    return (each < ' ' || each == '\x7f') && each != '\n' && each != '\r' && each != '\t';
  };
  std::size_t end = detail::scan(bytes, is_special, detail::kKeepNothing);
  for (; lines >= 0 && end != 0; --lines) {
    const void* found = memrchr(bytes.begin(), '\n', end);
    end = found != nullptr ? static_cast<const char*>(found) - bytes.begin() : 0;
  }
  // The rest must not depend on the column either.
  return end != 0 && bytes[end - 1] == '\r' ? end - 1 : 0;
}

}  // namespace perdix::text
