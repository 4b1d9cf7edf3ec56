#include "text/width.hpp"

#include <utf8proc.h>

#include "utf8/utf8.hpp"

namespace perdix::text {
namespace {

// The vowels and final consonants of a decomposed Hangul syllable, which share its first letter's two columns.
bool is_trailing_jamo(char32_t character) {
  return (character >= 0x1160 && character <= 0x11FF) || (character >= 0xD7B0 && character <= 0xD7FF);
}

}  // namespace

// Terminals follow the C library's wcwidth, which needs a locale. These exceptions bring utf8proc in line.
std::size_t character_width(char32_t character) {
  if (character >= U' ' && character <= U'~') return 1;
  if (is_trailing_jamo(character)) return 0;
  const utf8proc_property_t* property = utf8proc_get_property(static_cast<utf8proc_int32_t>(character));
  if (property->category == UTF8PROC_CATEGORY_MC && property->charwidth == 0) return 1;
  return property->charwidth;
}

std::size_t display_width(std::string_view utf8) {
  std::size_t width = 0;
  while (!utf8.empty()) width += character_width(take_character(utf8));
  return width;
}

std::string keep_start(std::string_view utf8, std::size_t columns) {
  if (display_width(utf8) <= columns) return std::string(utf8);
  if (columns == 0) return {};
  std::size_t width = 0;
  std::size_t size = 0;
  for (std::string_view rest = utf8; width < columns;) {
    size = utf8.size() - rest.size();
    width += character_width(take_character(rest));
  }
  return std::string(utf8.substr(0, size)).append(kEllipsis);
}

std::string keep_end(std::string_view utf8, std::size_t columns) {
  std::size_t width = display_width(utf8);
  if (width <= columns) return std::string(utf8);
  if (columns == 0) return {};
  for (std::string_view rest = utf8; !rest.empty(); utf8 = rest) {
    const std::size_t next = character_width(take_character(rest));
    if (width < columns && next > 0) break;  // Marks go with the character that was cut.
    width -= next;
  }
  return std::string(kEllipsis).append(utf8);
}

}  // namespace perdix::text
