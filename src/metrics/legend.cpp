#include "metrics/legend.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "overview/wording.hpp"
#include "text/sanitizer.hpp"

namespace perdix::metrics {
namespace {

// Middle tones, legible on dark and on light. None is the red of a NaN's mark.
constexpr std::array<std::uint8_t, Legend::kMaxGroups + Legend::kMaxStrays> kCurveColours{
    33, 172, 35, 170, 37, 137, 99, 106, 168, 67, 130, 72, 135, 39, 101};

constexpr int kKeyColumns = 2;  // A letter and a space.
constexpr int kColumnsBetweenEntries = 3;
constexpr int kShortestLabel = 5;

// A curve strays if it leaves the others' median by this part of the plot's height, and by this many times as much as
// a usual one does.
constexpr double kLeastStray = 0.08;
constexpr double kTimesUsual = 3;
constexpr int kCellsToCompare = 24;

enum class Grouping { none, by_stem_and_run, by_stem, all };

std::string group_key(const Stream& stream, Grouping grouping) {
  if (grouping == Grouping::all) return {};
  std::string key = stream.name;
  if (grouping != Grouping::none) std::erase_if(key, [](char byte) { return byte >= '0' && byte <= '9'; });
  return grouping == Grouping::by_stem ? key : key + '@' + std::to_string(stream.run);
}

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// How far each curve gets from the median of them all, as a part of the plot's height.
std::vector<double> distances_of(const std::vector<const Curve*>& curves, const Extent& whole, bool is_log) {
  const StepAxis steps(whole.lowest_step, whole.highest_step, kCellsToCompare);
  const ValueAxis values(whole.bottom(is_log), whole.highest, is_log, 1);
  std::vector<std::vector<Extent>> columns(std::size_t{kCellsToCompare} * kDotsAcross,
                                           std::vector<Extent>(curves.size()));
  for (std::size_t i = 0; i < curves.size(); ++i) {
    curves[i]->walk(steps, [&](int dot, const Extent& extent, auto... /*indexes*/) { columns[dot][i].add(extent); });
  }
  std::vector<double> distances(curves.size());
  for (const std::vector<Extent>& column : columns) {
    for (const bool is_top : {false, true}) {
      std::vector<std::size_t> present;
      std::vector<double> heights;
      for (std::size_t i = 0; i < curves.size(); ++i) {
        const double value = is_top ? column[i].highest : column[i].bottom(is_log);
        if (!values.shows(value)) continue;
        present.push_back(i);
        heights.push_back(values.height(value));
      }
      if (heights.size() < 3) continue;  // Of two, neither is the odd one.
      const double median = median_of(heights);
      for (std::size_t i = 0; i < present.size(); ++i) {
        distances[present[i]] = std::max(distances[present[i]], std::abs(heights[i] - median));
      }
    }
  }
  return distances;
}

}  // namespace

Legend::Legend(const Table& table, std::span<const Chart> charts) : table_(&table) {
  std::vector<const Stream*> streams;
  for (const Chart& chart : charts) {
    for (const Curve* curve : chart.curves) {
      if (entry_by_stream_.try_emplace(&curve->stream()).second) streams.push_back(&curve->stream());
    }
  }
  std::ranges::sort(streams, [](const Stream* a, const Stream* b) { return comes_before(*a, *b); });
  for (const Grouping grouping : {Grouping::none, Grouping::by_stem_and_run, Grouping::by_stem, Grouping::all}) {
    entries_.clear();
    std::map<std::string, std::size_t> by_key;
    for (const Stream* stream : streams) {
      const auto [found, is_new] = by_key.try_emplace(group_key(*stream, grouping), entries_.size());
      if (is_new) entries_.emplace_back();
      entries_[found->second].streams.push_back(stream);
    }
    if (entries_.size() <= kMaxGroups) break;
  }
  finish_entries();
}

void Legend::single_out_strays(std::span<const Chart> charts, bool is_log) {
  std::vector<std::pair<double, const Stream*>> candidates;
  for (const Chart& chart : charts) {
    std::vector<std::vector<const Curve*>> groups(entries_.size());
    for (const Curve* curve : chart.curves) groups[entry_of(curve->stream())].push_back(curve);
    for (const std::vector<const Curve*>& group : groups) {
      if (group.size() < 3) continue;
      const std::vector<double> distances = distances_of(group, chart.whole, is_log);
      const double least = std::max(kLeastStray, kTimesUsual * median_of(distances));
      for (std::size_t i = 0; i < group.size(); ++i) {
        if (distances[i] > least) candidates.emplace_back(distances[i], &group[i]->stream());
      }
    }
  }
  std::ranges::sort(candidates, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : comes_before(*a.second, *b.second);
  });
  std::vector<const Stream*> strays;
  for (const auto& [distance, stream] : candidates) {
    std::vector<const Stream*>& group = entries_[entry_of(*stream)].streams;
    if (strays.size() < kMaxStrays && group.size() > 1 && std::erase(group, stream) != 0) strays.push_back(stream);
  }
  // By name, so that a live plot does not swap their letters.
  std::ranges::sort(strays, [](const Stream* a, const Stream* b) { return comes_before(*a, *b); });
  for (const Stream* stream : strays) entries_.push_back({{stream}});
  finish_entries();
}

void Legend::finish_entries() {
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    entry.letter = std::string(1, static_cast<char>('a' + index));
    entry.style.foreground = text::Colour::indexed(kCurveColours.at(index));
    entry.label = label_of(entry.streams);
    for (const Stream* stream : entry.streams) entry_by_stream_[stream] = index;
  }
}

std::string Legend::title(const Stream& stream) const { return text::printable(table_->title(stream)); }

std::string Legend::label_of(const std::vector<const Stream*>& streams) const {
  const Stream& first = *streams.front();
  if (streams.size() == 1) return title(first);
  const bool is_one_run = std::ranges::all_of(streams, [&](const Stream* each) { return each->run == first.run; });
  // The ranks of one run are `train/rank{0-63}@2`, and the runs of one name `train@{1-20}`.
  std::vector<std::string> names;
  names.reserve(streams.size());
  for (const Stream* stream : streams) names.push_back(is_one_run ? stream->name : table_->title(*stream));
  const std::string run = is_one_run ? table_->title(first).substr(first.name.size()) : "";
  return text::printable(overview::joined_names({names.begin(), names.end()})) + run + " (" +
         streams::counted(streams.size(), "stream") + ")";
}

std::vector<terminal::Rect> Legend::lay_out(int columns, int max_rows) const {
  std::vector<terminal::Rect> places;
  for (int longest = columns - kKeyColumns;; longest = longest * 7 / 8) {
    places.clear();
    terminal::Point next;
    for (const Entry& entry : entries_) {
      const int width = kKeyColumns + std::min(longest, overview::columns_of(entry.label));
      if (next.column > 0 && next.column + width > columns) next = {0, next.row + 1};
      places.push_back({next.column, next.row, width, 1});
      next.column += width + kColumnsBetweenEntries;
    }
    if (next.row < max_rows || longest <= kShortestLabel) return places;
  }
}

void Legend::draw(const terminal::Region& region) const {
  const std::vector<terminal::Rect> places = lay_out(region.columns(), region.rows());
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    const terminal::Region place = region.part(places[index]);
    text::Style key = entry.style;
    key.attributes = text::Style::bold;
    place.write(0, entries_.size() > 1 ? entry.letter : "⠒", key);
    place.write(kKeyColumns, overview::shortened(entry.label, places[index].columns - kKeyColumns), entry.style);
  }
}

}  // namespace perdix::metrics
