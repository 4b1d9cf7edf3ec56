#include "overview/sparkline.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>

#include "overview/theme.hpp"
#include "overview/wording.hpp"

namespace perdix::overview {
namespace {

constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr int kMaxValueDigits = 4;
constexpr int kShortestLabel = 4;

/// With no zeros at the end of a fraction, and no `+` or zero before an exponent.
std::string digits_text(double value, std::chars_format format, int precision) {
  std::array<char, 32> buffer{};
  std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format, precision).ptr);
  const std::size_t exponent = text.find('e');
  if (exponent == std::string::npos) return text;
  std::string digits = text.substr(0, exponent);
  if (digits.find('.') != std::string::npos) digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  return digits + 'e' + std::to_string(std::stoi(text.substr(exponent + 1)));
}

}  // namespace

std::string value_text(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
  if (std::abs(value) >= 1000 && value > -999'999.5 && value < 9'999'999.5) return std::to_string(std::lround(value));
  for (int digits = kMaxValueDigits;; --digits) {
    std::string text = digits_text(value, std::chars_format::general, digits);
    if (text.size() > kValueColumns) text = digits_text(value, std::chars_format::scientific, digits - 1);
    if (text.size() <= kValueColumns || digits == 1) return text;
  }
}

text::Style value_style(double value) { return std::isfinite(value) ? text::Style{} : theme::kFailed; }

std::vector<Words> sparkline(const Trend& trend, int cells) {
  const std::vector<Trend::Point> points = trend.extremes(cells);
  // In halves, since the distance between two doubles need not be one.
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const Trend::Point& point : points) {
    if (!std::isfinite(point.value)) continue;
    low = std::min(low, point.value / 2);
    high = std::max(high, point.value / 2);
  }
  std::vector<Words> words;
  for (const auto [value, follows_gap] : points) {
    if (std::isfinite(value)) {
      const double share = high > low ? ((value / 2) - low) / (high - low) : 0;
      words.push_back({kBars[static_cast<std::size_t>(std::lround(share * (kBars.size() - 1)))], theme::kSparkline});
    } else {
      words.push_back({std::isnan(value) ? "×" : "∞", theme::kFailed});
    }
    if (follows_gap) words.back().style.attributes |= text::Style::dim;
  }
  return words;
}

std::vector<Words> trend_words(const Trend& trend, int columns, int max_cells) {
  if (trend.empty()) return {};
  const std::string value = value_text(trend.latest());
  const int room = columns - columns_of(value) - 1;
  if (room < 1) return {};
  const std::string label = shortened(trend.label(), std::min(room, std::max(room / 2, kShortestLabel)));
  std::vector<Words> words{{label + " ", theme::kFaint}, {value, value_style(trend.latest())}};
  // As if the value were at its widest, so that the cells do not regroup as it changes.
  const int cells = std::min(std::max(columns - kValueColumns - columns_of(label) - 2, kShortestSparkline), max_cells);
  if (cells + 1 > room - columns_of(label)) return words;
  words.push_back({" ", {}});
  std::ranges::move(sparkline(trend, cells), std::back_inserter(words));
  return words;
}

}  // namespace perdix::overview
