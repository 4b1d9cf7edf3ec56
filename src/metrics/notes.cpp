#include "metrics/notes.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "metrics/panel.hpp"
#include "overview/wording.hpp"
#include "text/sanitizer.hpp"

namespace perdix::metrics {
namespace {

// In fewer, a note's words would crowd out its step and its stream.
constexpr int kColumnsForSentences = 60;

constexpr text::Style kRemarkStyle{.attributes = text::Style::dim};
constexpr text::Style kWarningStyle{.foreground = text::Colour::basic(3)};
constexpr text::Style kAlarmStyle{.foreground = kOddStyle.foreground};

/// "a, b, c", or as many as fit and "and 12 more". The first is always there.
std::string listed(std::span<const std::string> items, int columns) {
  const auto rest = [&](std::size_t shown) {
    return shown < items.size() ? " and " + std::to_string(items.size() - shown) + " more" : "";
  };
  std::string text = items.front();
  std::size_t shown = 1;
  while (shown < items.size() && overview::columns_of(text + ", " + items[shown] + rest(shown + 1)) <= columns) {
    text += ", " + items[shown++];
  }
  return text + rest(shown);
}

std::string with_list(const std::string& start, std::span<const std::string> items, int columns) {
  return start + listed(items, columns - overview::columns_of(start));
}

/// In at most a third of the line, so that what is said of them fits.
std::string names_of(const std::vector<std::string>& titles, int columns) {
  return overview::shortened(text::printable(overview::joined_names({titles.begin(), titles.end()})), columns / 3);
}

struct Oddity {
  const Chart* chart;
  Odd odd;
  Step first;
};

std::string describe(const Oddity& oddity, const Legend& legend, int columns) {
  const bool is_brief = columns < kColumnsForSentences;
  const std::string start = std::string(kOddMark) + " " + overview::shortened(oddity.chart->name, columns / 3) +
                            (is_brief ? " " : " is ") + name_of(oddity.odd) + (is_brief ? " at " : " first at step ");
  std::map<Step, std::vector<std::string>> titles_by_step;
  std::uint64_t count = 0;
  for (const Curve* curve : oddity.chart->curves) {
    const Curve::Occurrences& occurrences = curve->occurrences(oddity.odd);
    if (occurrences.count != 0) titles_by_step[occurrences.first].push_back(legend.title(curve->stream()));
    count += occurrences.count;
  }
  std::vector<std::string> places;
  places.reserve(titles_by_step.size());
  for (const auto& [step, titles] : titles_by_step) {
    places.push_back(std::to_string(step) + (legend.has_one_stream() ? "" : " in " + names_of(titles, columns)));
  }
  const std::string total = " (" + streams::counted(count, "value") + ")";
  const std::string text = with_list(start, places, columns);
  return overview::columns_of(text + total) <= columns ? text + total : text;
}

void add_gap_notes(const Table& table, int columns, std::vector<Note>& notes) {
  std::map<std::string, std::pair<Gaps, std::vector<std::string>>> by_reason;
  for (const Stream& stream : table.streams()) {
    for (const Gaps& gaps : stream.gaps) {
      auto& [all, titles] = by_reason[gaps.sum.reason];
      if (titles.empty()) all = {.sum = {gaps.sum.reason}, .first_after = gaps.first_after};
      all.sum.missing = all.sum.missing + gaps.sum.missing;
      all.sum.is_counted = all.sum.is_counted && gaps.sum.is_counted;
      all.places += gaps.places;
      all.first_after = std::min(all.first_after, gaps.first_after);
      titles.push_back(table.title(stream));
    }
  }
  for (const auto& [reason, each] : by_reason) {
    notes.push_back(
        {"* " + names_of(each.second, columns) + ": " + text::printable(describe(each.first)), kWarningStyle});
  }
  if (!table.forgotten().empty()) {
    notes.push_back({text::printable(with_list("* ", table.forgotten(), columns)), kWarningStyle});
  }
}

void add_failure_note(const Table& table, int columns, std::vector<Note>& notes) {
  std::vector<std::string> failures;
  for (const Stream& stream : table.streams()) {
    const std::optional<streams::Ending>& ending = stream.ending;
    if (!ending || !is_failure(*ending)) continue;
    failures.push_back(text::printable(table.title(stream) + ": " + streams::describe(*ending)));
  }
  if (!failures.empty()) notes.push_back({with_list("* ", failures, columns), kWarningStyle});
}

}  // namespace

std::vector<Note> notes_on_odd_values(std::span<const Chart> charts, std::size_t shown, const Legend& legend,
                                      bool is_log, int columns, std::size_t max_rows) {
  std::vector<Oddity> oddities;
  for (std::size_t index = 0; index < charts.size(); ++index) {
    for (const Odd odd : kOdds) {
      if (!charts[index].whole.has(odd, is_log && index < shown)) continue;
      Step first = std::numeric_limits<Step>::max();
      for (const Curve* curve : charts[index].curves) {
        if (curve->occurrences(odd).count != 0) first = std::min(first, curve->occurrences(odd).first);
      }
      oddities.push_back({&charts[index], odd, first});
    }
  }
  // The earliest is the likely cause of the others.
  std::ranges::sort(oddities, {}, [](const Oddity& each) {
    return std::tuple(each.odd == Odd::not_positive, each.first, each.chart, each.odd);
  });

  std::vector<Note> notes;
  std::vector<std::string> rest;
  for (const Oddity& each : oddities) {
    if (oddities.size() <= max_rows || notes.size() + 1 < max_rows) {
      notes.push_back({describe(each, legend, columns), kAlarmStyle});
    } else {
      rest.push_back(each.chart->name + " " + name_of(each.odd) + " at step " + std::to_string(each.first));
    }
  }
  if (!rest.empty()) notes.push_back({with_list(std::string(kOddMark) + " ", rest, columns), kAlarmStyle});
  return notes;
}

std::vector<Note> notes_on_streams(const Table& table, int columns) {
  std::vector<Note> notes;
  add_gap_notes(table, columns, notes);
  add_failure_note(table, columns, notes);
  if (const std::vector<std::string> awaited = table.awaited(); !awaited.empty() && !table.names().empty()) {
    const std::string start = with_list("no values of ", awaited, columns / 2) + "; there are values of ";
    notes.push_back({text::printable(with_list(start, table.names(), columns)), kWarningStyle});
  }
  return notes;
}

Note note_on_left_out(std::span<const Chart> charts, int columns) {
  std::vector<std::string> names;
  names.reserve(charts.size());
  for (const Chart& chart : charts) names.push_back(overview::shortened(chart.name, columns / 3));
  const std::string advice = "; choose with --metric";
  const int advice_columns = columns > 3 * overview::columns_of(advice) ? overview::columns_of(advice) : 0;
  return {with_list("no room for ", names, columns - advice_columns) + (advice_columns > 0 ? advice : ""),
          kRemarkStyle};
}

}  // namespace perdix::metrics
