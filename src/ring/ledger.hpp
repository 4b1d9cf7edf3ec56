// What a producer owes its reader while its host ring is full: counts of drops, and the control frames that wait for
// room. The ledger lies behind the annex in the ring's file, so it outlives the producer. Only the producer writes it,
// and it is read only once the producer has gone.
//
//   LedgerHeader
//   a LedgerSlot for each of kMaxLiveStreams
//   the frames that wait, as an AnnexList
//
// A GPU's ring has only the slots, right behind its payload, where kernels reach them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ring/annex.hpp"
#include "ring/control.hpp"

namespace perdix::ring {

struct alignas(32) LedgerHeader {
  u64 slots;          // How many have been used.
  u64 first_waiting;  // The frames before this place have gone into the ring.
  // Of the streams that have ended, and for whose frames there was no room here either.
  u64 unnamed_streams;
  Count unnamed_drops;
};

/// A live stream's drops in one ring. A GPU updates 32 bytes at a time, so no two share those.
struct alignas(32) LedgerSlot {
  u64 stream;  // 0 for none.
  Count dropped;
};

/// Starts the slot's count anew, for this stream or for none, unless it is that stream's already. Null is passed over.
void give_slot(LedgerSlot* slot, u32 stream);

/// In a GPU's ring. Null if it has none, as a queue's has not.
LedgerSlot* device_slot(const Pages& pages, std::size_t number);
/// A copy of those that have drops.
std::vector<LedgerSlot> read_device_slots(const Pages& pages);

/// The producer's side. All but the slots' counts is for one thread at a time.
class LedgerWriter {
 public:
  /// With no bytes, as under a 'ulimit -f', it notes nothing.
  explicit LedgerWriter(std::span<char> bytes) : bytes_(bytes) {}

  /// Null if there is no ledger.
  LedgerSlot* slot(std::size_t number);

  /// False if there is no room. Openings get only half of it, so that a stream which has its name can end too.
  bool add(FrameKind kind, std::string_view frame);
  /// The oldest that was added has gone into the ring.
  void remove_first();

  void add_unnamed(Count dropped);
  void remove_unnamed(Count dropped);

 private:
  LedgerHeader& header() { return *reinterpret_cast<LedgerHeader*>(bytes_.data()); }

  std::span<char> bytes_;
  u32 end_ = 0;
};

/// The reader's copy, which trusts nothing.
struct Ledger {
  std::vector<std::string> frames;  // Not yet parsed.
  std::vector<LedgerSlot> slots;    // Those with drops.
  u64 unnamed_streams = 0;
  Count unnamed_drops{};
};

Ledger read_ledger(std::span<char> bytes);

}  // namespace perdix::ring
