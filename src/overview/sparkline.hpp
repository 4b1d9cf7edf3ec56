// A trend as text.
#pragma once

#include <string>
#include <vector>

#include "overview/chrome.hpp"
#include "overview/trend.hpp"

namespace perdix::overview {

inline constexpr int kValueColumns = 7;
inline constexpr int kShortestSparkline = 4;

/// As many digits as fit in kValueColumns, up to four unless it is whole: `0.2531`, `3.12e-4`, `1234567`, `-inf`.
std::string value_text(double value);
text::Style value_style(double value);

/// At most `cells` columns, scaled from the lowest finite cell to the highest.
std::vector<Words> sparkline(const Trend& trend, int cells);

/// `loss 0.25 █▄▂▁`, in at most `columns`, for a title. Where little fits, the sparkline goes first.
std::vector<Words> trend_words(const Trend& trend, int columns, int max_cells);

}  // namespace perdix::overview
