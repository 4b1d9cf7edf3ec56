#include "ring/ledger.hpp"

#include <algorithm>

#include "os/bytes.hpp"

namespace perdix::ring {
namespace {

using detail::store_relaxed;
using detail::store_release_shared;

constexpr std::size_t kWaitingAt = sizeof(LedgerHeader) + kMaxLiveStreams * sizeof(LedgerSlot);

AnnexList waiting_in(std::span<char> bytes) { return AnnexList(bytes.subspan(kWaitingAt)); }

std::vector<LedgerSlot> slots_with_drops(std::string_view slots) {
  std::vector<LedgerSlot> found;
  for (; !slots.empty(); slots.remove_prefix(sizeof(LedgerSlot))) {
    const auto slot = os::load<LedgerSlot>(slots);
    if (slot.stream != 0 && slot.dropped.records != 0) found.push_back(slot);
  }
  return found;
}

}  // namespace

static_assert(kDeviceSlotsBytes >= kMaxLiveStreams * sizeof(LedgerSlot) && kDeviceSlotsBytes % sizeof(LedgerSlot) == 0);

LedgerSlot* device_slot(const Pages& pages, std::size_t number) {
  const std::span<char> bytes = pages.device_slots();
  return number < bytes.size() / sizeof(LedgerSlot) ? reinterpret_cast<LedgerSlot*>(bytes.data()) + number : nullptr;
}

std::vector<LedgerSlot> read_device_slots(const Pages& pages) {
  return slots_with_drops({pages.device_slots().data(), pages.device_slots().size()});
}

void give_slot(LedgerSlot* slot, u32 stream) {
  if (slot == nullptr || detail::load_relaxed(slot->stream) == stream) return;
  store_relaxed(slot->dropped.records, 0);
  store_relaxed(slot->dropped.bytes, 0);
  store_release_shared(slot->stream, stream);
}

LedgerSlot* LedgerWriter::slot(std::size_t number) {
  if (bytes_.empty()) return nullptr;
  header().slots = std::max<u64>(header().slots, number + 1);
  return reinterpret_cast<LedgerSlot*>(&header() + 1) + number;
}

bool LedgerWriter::add(FrameKind kind, std::string_view frame) {
  if (bytes_.empty()) return false;
  AnnexList list = waiting_in(bytes_);
  if ((kind == FrameKind::open && end_ * sizeof(u64) > list.capacity() / 2) || !list.put(end_, frame)) return false;
  end_ = AnnexList::after(end_, frame);
  return true;
}

void LedgerWriter::remove_first() {
  AnnexList list = waiting_in(bytes_);
  const auto first = static_cast<u32>(header().first_waiting);
  const u32 next = AnnexList::after(first, list.at(first).value_or(""));
  if (next >= end_) {
    list.clear();
    end_ = 0;
  }
  store_release_shared(header().first_waiting, end_ == 0 ? 0 : next);
}

void LedgerWriter::add_unnamed(Count dropped) {
  if (bytes_.empty()) return;
  header().unnamed_drops = header().unnamed_drops + dropped;
  ++header().unnamed_streams;
}

void LedgerWriter::remove_unnamed(Count dropped) {
  if (bytes_.empty()) return;
  header().unnamed_drops = header().unnamed_drops - dropped;
  --header().unnamed_streams;
}

Ledger read_ledger(std::span<char> bytes) {
  if (bytes.size() < kLedgerBytes) return {};
  const std::string_view all(bytes.data(), bytes.size());
  const auto header = os::load<LedgerHeader>(all);
  Ledger ledger{.unnamed_streams = header.unnamed_streams, .unnamed_drops = header.unnamed_drops};
  const u64 slots = std::min<u64>(header.slots, kMaxLiveStreams);
  ledger.slots = slots_with_drops(all.substr(sizeof header, slots * sizeof(LedgerSlot)));
  const AnnexList list = waiting_in(bytes);
  for (auto place = static_cast<u32>(header.first_waiting); const auto frame = list.at(place);) {
    ledger.frames.emplace_back(*frame);
    place = AnnexList::after(place, *frame);
  }
  return ledger;
}

}  // namespace perdix::ring
