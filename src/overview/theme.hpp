// The overview's own styles. What must stand out has an attribute as well as a colour, for the sake of NO_COLOR.
#pragma once

#include "text/style.hpp"

namespace perdix::overview::theme {

using text::Colour;
using text::Style;

inline constexpr Colour kRed = Colour::basic(1);
inline constexpr Colour kGreen = Colour::basic(2);
inline constexpr Colour kYellow = Colour::basic(3);
inline constexpr Colour kMagenta = Colour::basic(5);
inline constexpr Colour kCyan = Colour::basic(6);

inline constexpr Style kFaint{.attributes = Style::dim};
inline constexpr Style kStrong{.attributes = Style::bold};
inline constexpr Style kKey{.foreground = kCyan, .attributes = Style::bold};
inline constexpr Style kSelected{.foreground = kCyan, .attributes = Style::bold | Style::inverse};
inline constexpr Style kLive{.foreground = kGreen};
inline constexpr Style kSparkline{.foreground = kCyan};
inline constexpr Style kFailed{.foreground = kRed, .attributes = Style::bold};
inline constexpr Style kNotice{.foreground = kYellow, .attributes = Style::bold};
inline constexpr Style kAlarm{.foreground = kRed, .attributes = Style::bold | Style::inverse};
inline constexpr Style kAttention{.foreground = kYellow, .attributes = Style::bold | Style::inverse};

inline constexpr Style kError{.foreground = kRed, .attributes = Style::bold, .underline = 1};
inline constexpr Style kWarning{.foreground = kYellow, .underline = 1};
inline constexpr Style kMarked{.foreground = kMagenta, .attributes = Style::bold | Style::inverse};
inline constexpr Style kFound{.foreground = kYellow, .attributes = Style::inverse};

}  // namespace perdix::overview::theme
