#pragma once

#include <optional>
#include <vector>

#include "overview/board.hpp"

namespace perdix::overview {

/// What the user has chosen to see.
struct LineFilter {
  Query filter;
  Query search;
  bool only_concerns = false;
  bool folds = false;

  bool is_filtering() const { return !filter.empty() || only_concerns; }
};

/// A line as a pager shows it.
struct Item {
  const Entry* entry;
  std::vector<const Source*> sources;  // More than one if it stands for its repeats.
};

/// By its text, and in a merged timeline also by its stream's name or host.
bool matches(const Query& query, const Entry& entry, bool merged);
/// By its name, state, notification or last line.
bool matches(const Query& query, const Stream& stream);

bool passes(const LineFilter& line_filter, const Entry& entry, bool merged);
bool passes(const LineFilter& line_filter, const Stream& stream);

/// Nothing if the line does not pass, or is folded into an earlier one.
std::optional<Item> item_at(const Timeline& timeline, Timeline::Number number, const LineFilter& line_filter);

}  // namespace perdix::overview
