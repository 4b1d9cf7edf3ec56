#include "ring/ledger.hpp"

#include <algorithm>

#include "os/bytes.hpp"

namespace perdix::ring {
namespace {

using detail::store_relaxed;
using detail::store_release_shared;

constexpr std::size_t kWaitingAt = sizeof(LedgerHeader) + kMostLiveStreams * sizeof(LedgerSlot);

AnnexList waiting_in(std::span<char> bytes) { return AnnexList(bytes.subspan(kWaitingAt)); }

}  // namespace

void give_slot(LedgerSlot* slot, u32 stream) {
  if (slot == nullptr) return;
  store_relaxed(slot->dropped.records, 0);
  store_relaxed(slot->dropped.bytes, 0);
  store_release_shared(slot->stream, stream);
}

LedgerWriter::LedgerWriter(std::span<char> bytes) : bytes_(bytes) {}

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
  for (u64 slot = 0; slot < std::min<u64>(header.slots, kMostLiveStreams); ++slot) {
    const auto entry = os::load<LedgerSlot>(all.substr(sizeof header + slot * sizeof(LedgerSlot)));
    if (entry.stream != 0 && entry.dropped.records != 0) ledger.slots.push_back(entry);
  }
  const AnnexList list = waiting_in(bytes);
  for (auto place = static_cast<u32>(header.first_waiting); const auto frame = list.at(place);) {
    ledger.frames.emplace_back(*frame);
    place = AnnexList::after(place, *frame);
  }
  return ledger;
}

}  // namespace perdix::ring
