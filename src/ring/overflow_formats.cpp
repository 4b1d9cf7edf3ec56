#include "ring/overflow_formats.hpp"

#include <perdix/detail/conversion.hpp>

#include <algorithm>
#include <array>

#include "format/format.hpp"
#include "os/bytes.hpp"

namespace perdix::ring {
namespace {

// Warps that define formats in one place at once all write their records afterwards, so a place holds many.
constexpr std::size_t kMaxPlaceBytes = std::size_t{16} << 10;
constexpr std::size_t kBytesForEachEntry = 64;

u64 turn_of(const AnnexList& list) {
  const std::optional<std::string_view> first = list.at(0);
  return first && first->size() == sizeof(u64) ? os::load<u64>(*first) : 0;
}

}  // namespace

u64 checked_format_id(std::string_view definition) {
  try {
    format::Format::parse(definition);
  } catch (const Error& error) {
    throw Corrupt(std::string("a format is malformed: ") + error.what());
  }
  return detail::format_id(definition.data(), definition.size());
}

OverflowFormats::OverflowFormats(Annex annex, std::span<char> mapped) : annex_(annex) {
  std::array lists{AnnexList::overflow(mapped, 0), AnnexList::overflow(mapped, 1)};
  if (turn_of(lists[0]) > turn_of(lists[1])) std::swap(lists[0], lists[1]);
  for (const AnnexList& list : lists) {
    if (turn_of(list) == 0) continue;
    turn_ = turn_of(list);
    u32 place = AnnexList::after(0, os::bytes_of(turn_));
    while (const std::optional<std::string_view> entry = list.at(place)) {
      const std::string note(*entry);
      if (note.size() < sizeof(u32) || os::load<u32>(note) >= kMaxRings) throw Corrupt("a format's note names no ring");
      const std::string_view definition = std::string_view(note).substr(sizeof(u32));
      const u64 id = checked_format_id(definition);
      if (find(os::load<u32>(note), id) == nullptr) keep(os::load<u32>(note), id, definition);
      place = AnnexList::after(place, note);
    }
  }
}

const std::string* OverflowFormats::find(u32 ring, u64 id) {
  const auto place = places_.find({ring, id % detail::kFormatPlaces});
  if (place == places_.end()) return nullptr;
  std::vector<Entry>& entries = place->second.entries;
  const auto found = std::ranges::find(entries.rbegin(), entries.rend(), id, &Entry::id);
  if (found == entries.rend()) return nullptr;
  std::rotate(std::prev(found.base()), found.base(), entries.end());
  return &entries.back().definition;
}

void OverflowFormats::keep(u32 ring, u64 id, std::string_view definition) {
  Place& place = places_[{ring, id % detail::kFormatPlaces}];
  place.entries.push_back({id, std::string(definition)});
  place.bytes += definition.size() + kBytesForEachEntry;
  auto kept = place.entries.begin();
  for (; place.bytes > kMaxPlaceBytes; ++kept) place.bytes -= kept->definition.size() + kBytesForEachEntry;
  place.entries.erase(place.entries.begin(), kept);
}

void OverflowFormats::add(u32 ring, u64 id, std::string_view definition) {
  keep(ring, id, definition);
  const MappedAnnex mapped = annex_.map();
  AnnexList list = AnnexList::overflow(mapped.bytes, turn_ % 2);
  if (next_note_ == 0 || !put_note(list, ring, definition)) begin_turn(mapped.bytes);
}

bool OverflowFormats::put_note(AnnexList& list, u32 ring, std::string_view definition) {
  const std::string note = std::string(os::bytes_of(ring)).append(definition);
  if (!list.put(next_note_, note)) return false;
  next_note_ = AnnexList::after(next_note_, note);
  return true;
}

/// The list counts only once it has its number. Until then, the other one is whole.
void OverflowFormats::begin_turn(std::span<char> annex) {
  const u64 turn = turn_ + 1;
  AnnexList list = AnnexList::overflow(annex, turn % 2);
  if (!list.put(0, os::bytes_of(u64{0}))) return;
  next_note_ = AnnexList::after(0, os::bytes_of(turn));

  // The latest of every place, then the one before of every place, and so on until the list is three quarters full.
  std::vector<std::pair<u32, std::string_view>> latest;
  const std::size_t room = list.capacity() / 4 * 3;
  std::size_t bytes = 0;
  for (std::size_t age = 0, before = 1; std::exchange(before, latest.size()) != latest.size(); ++age) {
    for (const auto& [where, place] : places_) {
      if (age >= place.entries.size()) continue;
      const std::string& definition = place.entries[place.entries.size() - 1 - age].definition;
      bytes += definition.size() + (3 * sizeof(u64));
      if (bytes <= room) latest.emplace_back(where.first, definition);
    }
  }
  std::ranges::reverse(latest);
  for (const auto& [ring, definition] : latest) put_note(list, ring, definition);
  list.set_first_word(turn_ = turn);
}

}  // namespace perdix::ring
