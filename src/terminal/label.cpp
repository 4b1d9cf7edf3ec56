#include "terminal/label.hpp"

#include <array>
#include <cstdint>
#include <ctime>
#include <iterator>

#include "text/sanitizer.hpp"
#include "text/width.hpp"

namespace perdix::terminal {
namespace {

using text::Colour;
using text::Style;

constexpr Colour kRed = Colour::basic(1);
constexpr Colour kGreen = Colour::basic(2);
constexpr Colour kYellow = Colour::basic(3);
constexpr Colour kBlue = Colour::basic(4);
constexpr Colour kMagenta = Colour::basic(5);
constexpr Colour kCyan = Colour::basic(6);

// Middle tones, legible on dark and on light, and none of them an error's red or a warning's yellow.
constexpr std::uint8_t kNameColours[] = {33, 35, 170, 37, 137, 99, 70, 168, 39, 101, 135, 72, 67};

void append_styled(std::string_view words, const Style& style, bool colour, std::string& out) {
  if (words.empty()) return;
  if (colour) text::append_style_change({}, style, out);
  out += words;
  if (colour) text::append_style_change(style, {}, out);
}

}  // namespace

std::string time_label(std::uint64_t time) {
  constexpr std::uint64_t kMillisecond = 1'000'000;
  // Looking up the zone costs more than the rest of a line, so it is done once for each second.
  thread_local std::time_t known = -1;
  thread_local std::string date;
  thread_local std::string zone;
  if (const auto second = static_cast<std::time_t>(time / kMillisecond / 1000); second != known) {
    std::tm local{};
    localtime_r(&second, &local);
    std::array<char, 32> text{};
    date.assign(text.data(), std::strftime(text.data(), text.size(), "%FT%T.", &local));
    zone.assign(text.data(), std::strftime(text.data(), text.size(), "%z ", &local));
    zone = local.tm_gmtoff == 0 ? "Z " : zone.insert(3, ":");
    known = second;
  }
  return date + std::to_string(1000 + (time / kMillisecond % 1000)).substr(1) + zone;
}

Colour name_colour(std::string_view name) {
  std::size_t hash = 0;
  for (const char byte : name) hash = ((hash * 10) + static_cast<unsigned char>(byte)) % std::size(kNameColours);
  return Colour::indexed(kNameColours[hash]);
}

Tag tag_of(Level level) {
  switch (level) {
    case Level::trace: return {"trace: ", {.attributes = Style::dim}};
    case Level::debug: return {"debug: ", {.foreground = kBlue}};
    case Level::warning: return {"warning: ", {.foreground = kYellow, .attributes = Style::bold}};
    case Level::error: return {"error: ", {.foreground = kRed, .attributes = Style::bold}};
    default: return {};
  }
}

Tag tag_of(Role role) {
  switch (role) {
    case Role::system: return {"system: ", {.foreground = kMagenta, .attributes = Style::bold}};
    case Role::user: return {"user: ", {.foreground = kGreen, .attributes = Style::bold}};
    case Role::assistant: return {"assistant: ", {.foreground = kCyan, .attributes = Style::bold}};
    default: return {};
  }
}

Name::Name(std::string_view bytes)
    : text_(text::printable(bytes)), columns_(text::display_width(text_)), style_{.foreground = name_colour(text_)} {}

Name Name::as_prefix(std::string_view bytes) {
  const std::string text = text::printable(bytes);
  const std::string padded = text + ' ';
  const bool misleads = padded.find(kTextSeparator) != std::string::npos ||
                        padded.find(kNoteSeparator) != std::string::npos || text.ends_with(' ') ||
                        text.starts_with("perdix:");
  return Name(misleads ? '\'' + text + '\'' : text);
}

Name Name::shortened(std::size_t columns) const {
  Name name(text::keep_end(text_, columns));
  name.style_ = style_;
  return name;
}

void Name::append_to(std::string& out, std::size_t padded_columns, bool colour) const {
  append_styled(text_, style_, colour, out);
  if (columns_ < padded_columns) out.append(padded_columns - columns_, ' ');
}

void append_tags(Level level, Role role, bool colour, std::string& out) {
  for (const Tag& tag : {tag_of(level), tag_of(role)}) append_styled(tag.text, tag.style, colour, out);
}

std::size_t tags_columns(Level level, Role role) { return tag_of(level).text.size() + tag_of(role).text.size(); }

Colour text_colour(Level level) { return level >= Level::warning ? tag_of(level).style.foreground : Colour{}; }

void append_remark(std::string_view remark, bool colour, std::string& out) {
  append_styled(remark, {.attributes = Style::dim}, colour, out);
}

}  // namespace perdix::terminal
