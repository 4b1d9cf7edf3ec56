#include "job/palette.hpp"

#include <array>
#include <charconv>
#include <cstdio>
#include <optional>
#include <utility>

#include "os/process.hpp"
#include "text/escape_parser.hpp"

namespace perdix::job {
namespace {

using Rgb = std::array<unsigned, 3>;  // Each up to kFullChannel.

constexpr unsigned kFullChannel = 0xFFFF;
constexpr unsigned kBlackIndex = 0;
constexpr unsigned kWhiteIndex = 15;

/// `rgb:R/G/B`, with one to four digits in each. Some terminals say `rgba:`, and add a fourth.
std::optional<Rgb> parse_rgb(std::string_view text) {
  if (!text.starts_with("rgb:") && !text.starts_with("rgba:")) return std::nullopt;
  text = text::skip_fields(text, ':', 1);
  Rgb rgb{};
  for (unsigned& channel : rgb) {
    const std::string_view digits = text.substr(0, text.find('/'));
    if (digits.empty() || digits.size() > 4) return std::nullopt;
    if (std::from_chars(digits.begin(), digits.end(), channel, 16).ptr != digits.end()) return std::nullopt;
    channel = channel * kFullChannel / ((1U << (4 * digits.size())) - 1);
    text = text::skip_fields(text, '/', 1);
  }
  return rgb;
}

std::string rgb_text(const Rgb& rgb) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "rgb:%04x/%04x/%04x", rgb[0], rgb[1], rgb[2]);
  return text.data();
}

std::string xterm_colour(unsigned index) {
  constexpr std::array<unsigned, 16> kBasic{0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd,
                                            0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
                                            0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff};
  constexpr unsigned kFirstGrey = 232;
  Rgb rgb{};
  if (index < kBasic.size()) {
    rgb = {kBasic[index] >> 16U, (kBasic[index] >> 8U) & 0xFFU, kBasic[index] & 0xFFU};
  } else if (index < kFirstGrey) {
    rgb = {(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6};
    for (unsigned& step : rgb) step = step == 0 ? 0 : 55 + (40 * step);
  } else {
    rgb.fill(8 + (10 * (index - kFirstGrey)));
  }
  for (unsigned& channel : rgb) channel *= kFullChannel / 0xFF;
  return rgb_text(rgb);
}

}  // namespace

Palette Palette::from_environment() {
  const std::string both = os::variable("COLORFGBG").value_or("");
  const unsigned index = text::leading_number(both.substr(both.rfind(';') + 1));
  Palette palette;
  if (index <= kWhiteIndex) palette.background_index_ = index;
  return palette;
}

bool Palette::is_name(std::string_view name) {
  if (!name.starts_with("4;")) return name == "10" || name == "11" || name == "12";
  const unsigned index = text::leading_number(name.substr(2));
  return index < 256 && name.substr(2) == std::to_string(index);
}

bool Palette::learn(const Colours& colours) {
  Colours valid;
  for (const auto& [name, text] : colours) {
    if (const std::optional<Rgb> rgb = parse_rgb(text); rgb && is_name(name)) valid[name] = rgb_text(*rgb);
  }
  // With another background it is another theme, and the old foreground could be unreadable.
  const bool is_same_theme = !valid.contains("11") || valid["11"] == background();
  if (is_same_theme) valid.insert(learnt_.begin(), learnt_.end());
  return std::exchange(learnt_, valid) != valid;
}

std::string Palette::learnt_or(const std::string& name, const std::string& otherwise) const {
  const auto found = learnt_.find(name);
  return found != learnt_.end() ? found->second : otherwise;
}

std::string Palette::background() const { return learnt_or("11", xterm_colour(background_index_)); }

std::string Palette::colour(const std::string& name) const {
  if (name == "11") return background();
  if (name.starts_with("4;")) return learnt_or(name, xterm_colour(text::leading_number(name.substr(2))));
  return learnt_or(name, learnt_or("10", xterm_colour(is_dark() ? kWhiteIndex : kBlackIndex)));
}

bool Palette::is_dark() const {
  const auto [red, green, blue] = parse_rgb(background()).value_or(Rgb{});
  return (299 * red) + (587 * green) + (114 * blue) < 500 * kFullChannel;  // The luma of BT.601.
}

}  // namespace perdix::job
