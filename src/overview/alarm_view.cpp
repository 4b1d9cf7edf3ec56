#include "overview/alarm_view.hpp"

#include <algorithm>
#include <vector>

#include "overview/theme.hpp"
#include "overview/wording.hpp"
#include "streams/earliest.hpp"
#include "text/sanitizer.hpp"

namespace perdix::overview {

EarliestAlarm earliest_alarm(std::span<const Stream* const> streams) {
  std::vector<const Stream*> alarmed;
  std::vector<streams::Occurrence> occurrences;
  for (const Stream* stream : streams) {
    const streams::FirstAlarm* const alarm = stream->first_alarm();
    if (alarm == nullptr) continue;
    alarmed.push_back(stream);
    occurrences.push_back({job_of(stream->info), alarm->step, alarm->time});
  }
  if (alarmed.empty()) return {};
  return {alarmed[find_earliest(occurrences)], alarmed.size()};
}

int draw_alarm(const terminal::Region& region, const EarliestAlarm& alarm) {
  if (alarm.stream == nullptr || region.rows() == 0) return 0;
  const std::string count = alarm.among > 1 ? "of " + std::to_string(alarm.among) + " " : "";
  int column = region.write(0, alarm.among == 0 ? " its first " : " first " + count, theme::kAlarm) + 1;
  if (alarm.among > 0) {
    column = region.write(column, shortened(alarm.stream->source->title, region.columns() / 2), theme::kStrong) + 1;
  }
  // It starts with the step and ends with the place, so both ends are kept.
  const std::string words = text::printable(alarm.stream->first_alarm()->text);
  const bool is_below = column + columns_of(words) > region.columns() && region.rows() > 1;
  if (is_below) column = 1;
  region.row(is_below ? 1 : 0).write(column, shortened(words, region.columns() - column), theme::kFailed);
  return is_below ? 2 : 1;
}

}  // namespace perdix::overview
