#include "overview/timeline.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace perdix::overview {
namespace {

constexpr std::size_t kMaxGrowing = 2048;

}  // namespace

void Timeline::changed(const EntryPtr& entry) {
  if (options_.merged && !entry->is_finished) {
    renewed(entry);
  } else if (Slot* const kept = find(*entry)) {
    memory_ += entry->memory() - kept->memory;
    kept->memory = entry->memory();
    trim();
  } else if (!entry->place && !entry->is_growing) {
    append(entry);
  }
}

void Timeline::renewed(const EntryPtr& entry) {
  if (!options_.merged) return;
  withdraw(*entry);
  if (entry->is_blank()) return;
  entry->is_growing = true;
  growing_.push_back(entry);
  if (growing_.size() > kMaxGrowing) settle(EntryPtr(growing_.front()));
}

void Timeline::settle(const EntryPtr& entry) {
  if (!entry->is_growing) return;
  withdraw(*entry);
  append(entry);
}

// A note comes after all of its stream's lines, however fresh.
void Timeline::settle_rested(const Entry& newer) {
  std::erase_if(growing_, [&](const EntryPtr& entry) {
    const bool has_rested = entry->time + kRestTime <= newer.time || (newer.is_note && entry->source == newer.source);
    if (!has_rested) return false;
    entry->is_growing = false;
    append(entry);
    return true;
  });
}

void Timeline::finished(const EntryPtr& entry) {
  if (!options_.merged) {
    changed(entry);
    return;
  }
  // A prompt that has rested and gets only its line end stays where it is.
  if (find(*entry) == nullptr || entry->is_note) {
    withdraw(*entry);
    if (entry->is_note || (!growing_.empty() && growing_.front()->time + kRestTime <= entry->time))
      settle_rested(*entry);
    append(entry);
  }
  if (Slot* const added = find(*entry); added != nullptr && !entry->is_blank()) note_repeat(*added);
}

void Timeline::hold(std::optional<Number> number) {
  held_ = number;
  trim();
}

Timeline::Slot* Timeline::find(const Entry& entry) {
  return entry.place && *entry.place >= begin_ ? &slots_[*entry.place - begin_] : nullptr;
}

void Timeline::append(const EntryPtr& entry) {
  entry->place = end();
  slots_.push_back({entry, entry->memory()});
  memory_ += entry->memory();
  trim();
}

void Timeline::withdraw(Entry& entry) {
  if (Slot* const kept = find(entry)) {
    memory_ -= kept->memory;
    kept->memory = 0;
    kept->entry.reset();
  }
  entry.place.reset();
  if (!std::exchange(entry.is_growing, false)) return;
  const auto is_it = [&](const EntryPtr& other) { return other.get() == &entry; };
  growing_.erase(std::next(std::ranges::find_if(std::views::reverse(growing_), is_it)).base());
}

void Timeline::note_repeat(Slot& added) {
  const Entry& entry = *added.entry;
  const std::size_t hash = std::hash<std::string>()(entry.text());
  auto& [firsts, joined] = texts_[hash];
  while (!firsts.empty() && firsts.begin()->second + kRepeatTime < entry.time) firsts.erase(firsts.begin());
  if (firsts.empty()) joined.clear();

  const auto [last, is_new] = joined.try_emplace(entry.source->key);
  const auto round = is_new ? firsts.begin() : firsts.upper_bound(last->second);
  if (round == firsts.end()) {
    last->second = *entry.place;
    firsts.emplace(*entry.place, entry.time);
    added.hash = hash;
    return;
  }
  last->second = round->first;
  Repeats& repeats = slots_[round->first - begin_].repeats;
  if (!repeats) repeats = std::make_shared<std::vector<Number>>(1, round->first);
  repeats->push_back(*entry.place);
  added.repeats = repeats;
}

bool Timeline::may_drop_first() const {
  return slots_.size() > 1 && (!held_ || begin_ + (options_.merged ? 0 : slots_.size() / 2) < *held_);
}

void Timeline::trim() {
  for (; is_full() && may_drop_first(); ++begin_) {
    const Slot& oldest = slots_.front();
    if (const auto text = oldest.hash ? texts_.find(*oldest.hash) : texts_.end(); text != texts_.end()) {
      text->second.firsts.erase(begin_);
      if (text->second.firsts.empty()) texts_.erase(text);
    }
    memory_ -= oldest.memory;
    slots_.pop_front();
  }
}

}  // namespace perdix::overview
