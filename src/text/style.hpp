#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace perdix::text {

struct Colour {
  /// `basic` stays apart from `indexed`, since terminals brighten only the former when it is bold.
  enum class Kind : std::uint8_t { unset, basic, indexed, rgb };

  Kind kind = Kind::unset;
  std::uint8_t values[3] = {};

  static constexpr Colour basic(std::uint8_t index) { return {Kind::basic, {index, 0, 0}}; }  // 0 to 15.
  static constexpr Colour indexed(std::uint8_t index) { return {Kind::indexed, {index, 0, 0}}; }
  static constexpr Colour rgb(std::uint8_t red, std::uint8_t green, std::uint8_t blue) {
    return {Kind::rgb, {red, green, blue}};
  }

  bool operator==(const Colour&) const = default;
  bool is_set() const { return kind != Kind::unset; }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(kind, values);
  }
};

/// Everything that SGR (`ESC [ ... m`) sets, and the hyperlink.
struct Style {
  enum Attribute : std::uint8_t {
    bold = 1U << 0U,
    dim = 1U << 1U,
    italic = 1U << 2U,
    blink = 1U << 3U,
    inverse = 1U << 4U,
    hidden = 1U << 5U,
    struck = 1U << 6U,
    overlined = 1U << 7U,
  };

  Colour foreground;
  Colour background;
  Colour underline_colour;
  std::uint8_t attributes = 0;
  std::uint8_t underline = 0;  // As in SGR 4:N: none, single, double, curly, dotted, dashed.
  std::uint16_t link = 0;      // Its number in a terminal::Links, or 0. No SGR changes it.

  /// Applies an SGR's parameters. Returns false if any was unknown or malformed; the others still take effect.
  bool apply(std::string_view parameters);

  // Runs once for every styled cell, and GCC would compare field by field.
  bool operator==(const Style& other) const { return std::memcmp(this, &other, sizeof(Style)) == 0; }

  template <class Coder>
  void serialize(Coder& coder) {
    // As wide as cursors' files have them. A link's number means nothing to another process.
    std::uint16_t stored[] = {attributes, underline};
    coder(foreground, background, underline_colour, stored[0], stored[1]);
    attributes = static_cast<std::uint8_t>(stored[0]);
    underline = static_cast<std::uint8_t>(stored[1]);
  }
};
static_assert(std::has_unique_object_representations_v<Style>);

/// Appends the SGR that takes a terminal from one style to another: nothing if only their links differ.
void append_style_change(const Style& from, const Style& to, std::string& out);

}  // namespace perdix::text
