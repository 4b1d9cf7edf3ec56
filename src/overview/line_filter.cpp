#include "overview/line_filter.hpp"

#include "overview/stream_views.hpp"
#include "overview/wording.hpp"

namespace perdix::overview {

bool matches(const Query& query, const Entry& entry, bool merged) {
  if (query.matches(entry.text())) return true;
  return merged && (query.matches(entry.source->title) || query.matches(entry.source->host));
}

bool matches(const Query& query, const Stream& stream) {
  if (query.matches(stream.source->title) || query.matches(state_text(stream.info, false))) return true;
  if (const std::string call = call_text(stream); !call.empty() && query.matches(call)) return true;
  const Entry* const latest = stream.lines.latest();
  return latest != nullptr && query.matches(latest->text());
}

bool passes(const LineFilter& line_filter, const Entry& entry, bool merged) {
  if (merged && entry.is_blank()) return false;
  // A gap may hide what is looked for, so no filter hides it.
  if (entry.is_gap) return true;
  return (!line_filter.only_concerns || entry.concern != Concern::none) && matches(line_filter.filter, entry, merged);
}

bool passes(const LineFilter& line_filter, const Stream& stream) {
  const Entry* const latest = stream.lines.latest();
  const bool has_concern = stream.info.attention || stream.has_failed() || stream.first_alarm() != nullptr ||
                           stream.lines.unread_concern() != Concern::none ||
                           (latest != nullptr && latest->concern != Concern::none);
  return (!line_filter.only_concerns || has_concern) && matches(line_filter.filter, stream);
}

std::optional<Item> item_at(const Timeline& timeline, Timeline::Number number, const LineFilter& line_filter) {
  const Entry* const entry = timeline.at(number);
  if (entry == nullptr || !passes(line_filter, *entry, timeline.is_merged())) return std::nullopt;
  const std::vector<Timeline::Number>* const repeats = line_filter.folds ? timeline.repeats(number) : nullptr;
  if (repeats == nullptr) return Item{entry, {entry->source.get()}};

  // The texts are compared now, since a line may have been redrawn after it was noted as a repeat.
  Item item{entry};
  for (const Timeline::Number place : *repeats) {
    const Entry* const other = place >= timeline.begin() ? timeline.at(place) : nullptr;
    if (other == nullptr || other->text() != entry->text() || other->level != entry->level ||
        other->role != entry->role || other->is_note != entry->is_note || !passes(line_filter, *other, true)) {
      continue;
    }
    if (item.sources.empty() && place != number) return std::nullopt;
    item.sources.push_back(other->source.get());
  }
  return item;
}

}  // namespace perdix::overview
