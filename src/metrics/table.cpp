#include "metrics/table.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include "format/metrics.hpp"
#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::metrics {
namespace {

constexpr std::size_t kMaxListedNames = 40;

std::pair<Type, std::uint64_t> bits_of(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return {Type::real, std::bit_cast<std::uint64_t>(*real)};
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return {Type::integer, *integer};
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) {
    return {std::in_range<std::int64_t>(*natural) ? Type::integer : Type::natural, *natural};
  }
  return {Type::boolean, std::get<bool>(value) ? 1 : 0};
}

std::uint32_t add_row(Stream& stream, Row row) {
  if (stream.rows.size() == std::numeric_limits<std::uint32_t>::max()) {
    throw Error(streams::quoted(stream.name) + " has more steps than a table holds");
  }
  stream.rows.push_back(row);
  return static_cast<std::uint32_t>(stream.rows.size() - 1);
}

}  // namespace

double Point::real() const {
  if (type == Type::real) return std::bit_cast<double>(bits);
  return type == Type::natural ? static_cast<double>(bits) : static_cast<double>(static_cast<std::int64_t>(bits));
}

bool Series::has_row(std::uint32_t row) {
  if (points_.empty() || row > highest_row_) return false;
  if (row == highest_row_) return true;
  has_row_.resize(std::size_t{highest_row_} + 1);
  for (; indexed_ < points_.size(); ++indexed_) has_row_[points_[indexed_].row] = true;
  return has_row_[row];
}

void Series::add(std::uint32_t row, const Value& value, std::uint64_t gaps) {
  const auto [type, bits] = bits_of(value);
  points_.push_back({bits, row, type, std::exchange(gaps_, gaps) != gaps});
  highest_row_ = std::max(highest_row_, row);
}

bool comes_before(const Stream& a, const Stream& b) {
  return a.name != b.name ? streams::natural_less(a.name, b.name) : a.run < b.run;
}

std::string describe(const Gaps& gaps) {
  std::string text = gaps.sum.reason == "cut" ? "a record was cut short" : streams::describe(gaps.sum);
  if (gaps.places > 1) text += " in " + streams::counted(gaps.places, "place") + (gaps.first_after ? ", first" : "");
  return gaps.first_after ? text + " after step " + std::to_string(*gaps.first_after) : text;
}

Table::Table(std::vector<std::string> chosen) {
  for (std::string& name : chosen) {
    if (std::ranges::count(chosen_, name) == 0) chosen_.push_back(std::move(name));
  }
}

void Table::add_stream(const streams::Info& info) {
  streams_.push_back({info.definition.name, info.definition.run, info.superseded});
  progress_.emplace_back();
  ++runs_by_name_[info.definition.name];
  ++version_;
}

bool Table::keeps(std::string_view name) const { return chosen_.empty() || std::ranges::count(chosen_, name) != 0; }

const Table::Known& Table::known(const std::string& name) {
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  names_.push_back(name);
  return known_[name] = {names_.size() - 1, keeps(name)};
}

std::optional<std::uint32_t> Table::last_row_of(Step step, const Stream& stream, Progress& progress) {
  const std::vector<Row>& rows = stream.rows;
  if (!rows.empty() && rows.back().step == step) return static_cast<std::uint32_t>(rows.size() - 1);
  if (step > progress.highest_step) return std::nullopt;
  for (std::size_t& row = progress.indexed; row < rows.size(); ++row) progress.rows[rows[row].step] = row;
  const auto found = progress.rows.find(step);
  return found != progress.rows.end() ? std::optional(found->second) : std::nullopt;
}

void Table::add_record(std::size_t stream, std::uint64_t time, std::span<const Metric> metrics) {
  if (metrics.empty()) return;
  ++version_;
  Stream& to = streams_[stream];
  Progress& progress = progress_[stream];
  const std::optional<Step> step = format::step_of(metrics);
  if (step && !to.step) {
    // What came earlier has no latest step to belong to, and this one is the nearest.
    for (Row& row : to.rows) row.step = *step;
    progress.highest_step = *step;
  }
  if (step) to.step = step;

  values_.clear();
  for (const Metric& metric : metrics) {
    if (step && metric.name == format::kStepName) continue;
    if (const Known& name = known(metric.name); name.is_kept)
      values_.emplace_back(&to.series[name.number], &metric.value);
  }
  if (!to.step) {
    for (const auto& [series, value] : values_) {
      const std::size_t count = series->points().size();
      if (count == to.rows.size()) add_row(to, {static_cast<Step>(count), time});
      series->add(static_cast<std::uint32_t>(count), *value, progress.gaps);
    }
    return;
  }
  if (values_.empty() && !keeps(format::kStepName)) return;
  std::optional<std::uint32_t> row = last_row_of(*to.step, to, progress);
  if (!row || std::ranges::any_of(values_, [&](const auto& each) { return each.first->has_row(*row); })) {
    row = add_row(to, {*to.step, time});
    progress.highest_step = std::max(progress.highest_step, *to.step);
  }
  for (const auto& [series, value] : values_) series->add(*row, *value, progress.gaps);
}

void Table::add_gap(std::size_t stream, const streams::Gap& gap) {
  if (gap.reason == streams::kEarlyNotice) return;  // Nothing is missing.
  ++version_;
  ++progress_[stream].gaps;
  std::vector<Gaps>& all = streams_[stream].gaps;
  auto same = std::ranges::find_if(all, [&](const Gaps& each) { return each.sum.reason == gap.reason; });
  if (same == all.end()) same = all.insert(same, {.sum = {gap.reason}, .first_after = streams_[stream].step});
  same->sum.missing = same->sum.missing + gap.missing;
  same->sum.is_counted = same->sum.is_counted && gap.is_counted;
  ++same->places;
}

void Table::end_stream(std::size_t stream, const streams::Ending& ending) {
  if (!streams_[stream].ending) streams_[stream].ending = ending;
  ++version_;
}

std::string Table::title(const Stream& stream) const {
  const bool needs_run = stream.is_superseded || runs_by_name_.at(stream.name) > 1;
  return needs_run ? stream.name + "@" + std::to_string(stream.run) : stream.name;
}

std::vector<std::size_t> Table::kept() const {
  std::vector<std::size_t> numbers;
  for (const std::string& name : has_choice() ? chosen_ : names_) {
    if (const auto found = known_.find(name); found != known_.end()) numbers.push_back(found->second.number);
  }
  return numbers;
}

std::vector<std::string> Table::awaited() const {
  std::vector<std::string> names = chosen_;
  std::erase_if(names, [this](const std::string& name) { return name == format::kStepName || known_.contains(name); });
  return names;
}

void Table::require_metrics() const {
  if (names_.empty()) {
    const std::string who = streams_.size() == 1 ? streams::quoted(title(streams_.front())) + " has"
                                                 : "these " + streams::counted(streams_.size(), "stream") + " have";
    throw Error(who + " no metrics; in Python, write some with log.metrics(step=3, loss=0.25)");
  }
  const std::vector<std::string> missing = awaited();
  if (missing.empty()) return;
  std::string message = "no metric is called " + streams::quoted(missing.front());
  if (const auto nearest = streams::nearest_name(missing.front(), {names_.begin(), names_.end()})) {
    message += " (did you mean " + streams::quoted(*nearest) + "?)";
  }
  const std::size_t listed = std::min(names_.size(), kMaxListedNames);
  message += listed == 1 ? "; there is " : "; there are ";
  for (std::size_t i = 0; i < listed; ++i) message += (i > 0 ? ", " : "") + streams::quoted(names_[i]);
  if (listed < names_.size()) {
    message += " and " + std::to_string(names_.size() - listed) + " more, which head the columns of 'perdix export'";
  }
  throw Error(message);
}

std::vector<std::string> Table::gap_messages() const {
  std::vector<std::string> messages = forgotten_;
  for (const Stream& stream : streams_) {
    for (const Gaps& gaps : stream.gaps) messages.push_back(title(stream) + ": " + describe(gaps));
  }
  return messages;
}

}  // namespace perdix::metrics
