#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>

#include "producer/host_ring.hpp"
#include "ring/ledger.hpp"

namespace perdix::producer {

/// Sends control frames in order, and never waits. Those that the ring has no room for yet are noted in its ledger.
/// It is for one thread at a time.
class ControlQueue {
 public:
  explicit ControlQueue(HostRing& ring);

  bool is_empty() const { return waiting_.empty(); }
  ring::LedgerSlot* slot(std::size_t number) { return ledger_.slot(number); }

  /// These return whether nothing waits any more.
  bool push(detail::FrameKind kind, u32 stream, std::string_view payload);
  bool send();

  /// Frees the ledger's memory, as Pages::retire does.
  void retire();

 private:
  struct Control {
    detail::FrameKind kind;
    u32 stream;
    std::string payload;
    bool is_noted = false;
  };
  /// A stream whose opening is not in the ledger.
  struct Unnamed {
    std::unordered_map<u64, ring::Count> drops;  // By ring.
    std::optional<ring::Count> noted;            // Their sum, once it has ended.
  };

  void note(Control& control);

  HostRing& ring_;
  ring::MappedAnnex mapped_;
  ring::LedgerWriter ledger_;
  std::deque<Control> waiting_;
  std::unordered_map<u32, Unnamed> unnamed_;
};

}  // namespace perdix::producer
