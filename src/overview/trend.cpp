#include "overview/trend.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <utility>

#include "format/metrics.hpp"
#include "text/sanitizer.hpp"

namespace perdix::overview {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// 0 for one that is never shown.
int preference_for(std::string_view name, std::string_view wanted) {
  constexpr std::string_view kLoss = "loss";
  if (!wanted.empty()) return name == wanted ? 1 : 0;
  if (name == format::kStepName) return 0;
  if (name == kLoss) return 3;
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::search(name, kLoss, {}, lower).empty() ? 1 : 2;
}

/// Of the finite values.
struct Bounds {
  double low = kInfinity;
  double high = -kInfinity;

  void add(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

}  // namespace

void Trend::add(std::span<const Metric> metrics, std::string_view wanted) {
  const Metric* chosen = nullptr;
  for (const Metric& metric : metrics) {
    if (const int preference = preference_for(metric.name, wanted); preference > preference_) {
      *this = {};
      name_ = metric.name;
      label_ = text::printable(name_);
      preference_ = preference;
    }
    if (preference_ > 0 && metric.name == name_) chosen = &metric;
  }
  if (chosen == nullptr) return;
  if (points_.size() < kMaxValues) points_.emplace_back();
  points_[count_++ % kMaxValues] = {format::real_of(*chosen), std::exchange(has_gap_, false)};
}

double Trend::median(std::size_t begin, std::size_t end) const {
  std::vector<double> values;
  values.reserve(end - begin);
  for (std::size_t i = begin; i < end; ++i) {
    if (std::isfinite(at(i).value)) values.push_back(at(i).value);
  }
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<Trend::Point> Trend::extremes(int cells) const {
  if (empty() || cells <= 0) return {};
  const auto room = static_cast<std::size_t>(cells);
  // Runs start at multiples of their length, so a cell keeps its values as the line moves on. The oldest cell also
  // takes those that would need a cell more.
  const std::size_t length = (points_.size() + room - 1) / room;
  const std::size_t last = (count_ - 1) / length;
  const std::size_t first = std::max(oldest() / length, last - std::min(last, room - 1));
  std::vector<Point> extremes;
  for (std::size_t run = first; run <= last; ++run) {
    const std::size_t begin = run == first ? oldest() : run * length;
    const std::size_t end = std::min((run + 1) * length, count_);
    Point& cell = extremes.emplace_back(Point{0});
    Bounds own;
    for (std::size_t i = begin; i < end; ++i) {
      own.add(at(i).value);
      cell.follows_gap = cell.follows_gap || at(i).follows_gap;
      if (!std::isfinite(at(i).value) && !std::isnan(cell.value)) cell.value = at(i).value;
    }
    if (!std::isfinite(cell.value)) continue;
    // Against the values nearby, since late in a falling curve a spike is closer to the overall middle than the rest.
    const double usual = median(std::max(oldest(), begin - std::min(begin, length)), std::min(end + length, count_));
    cell.value = own.high - usual >= usual - own.low ? own.high : own.low;
  }
  return extremes;
}

}  // namespace perdix::overview
