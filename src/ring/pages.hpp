#pragma once

#include <perdix/detail/ring_layout.hpp>

#include <optional>
#include <span>

#include "os/mapping.hpp"
#include "records/frame.hpp"

namespace perdix::ring {

using detail::Count;
using detail::FrameKind;
using detail::u32;
using detail::u64;
using records::Corrupt;

constexpr u64 kSmallestRing = 4096;
constexpr u64 kLargestRing = u64{1} << 30;
constexpr u64 kAnnexBytes = u64{64} << 20;
constexpr u64 kLedgerBytes = u64{8} << 20;
constexpr u64 kHoldingBytes = u64{8} << 20;
constexpr u64 kDeviceSlotsBytes = u64{640} << 10;
constexpr u32 kHostRing = 0;
constexpr u32 kMaxRings = 65;

/// An annex while it is mapped.
struct MappedAnnex {
  std::optional<os::Mapping> mapping;
  std::span<char> bytes;
};

/// Where an annex, a ledger or a holding area lies. It is mapped only for each use, or a few dozen producers would take
/// all the addresses that a 'ulimit -v' leaves their reader. It lasts as long as its ring's Pages.
struct Annex {
  char* ring_end = nullptr;
  std::size_t offset = 0;  // From there.
  std::size_t size = 0;

  MappedAnnex map() const;
};

/// A ring's shared pages, in a sealed memfd.
class Pages {
 public:
  /// A producer's rings get their parts of the ledger too, and a holding area. Those are left out, and an annex is
  /// smaller than kAnnexBytes, only where 'ulimit -f' calls for it. Producer 0 stands for none.
  static Pages create(u64 producer, u32 index, u64 capacity, bool with_annex = false);
  /// Maps a peer's ring, once it is sure that the file cannot shrink under the mapping. Throws Corrupt.
  static Pages adopt(const os::Fd& file);

  /// As it was when the ring was mapped, whatever the peer has written there since.
  const detail::RingIdentity& identity() const { return identity_; }
  detail::RingView view() const { return {mapping_.data(), identity_.capacity}; }
  std::span<std::byte> memory() const { return std::as_writable_bytes(std::span(mapping_.data(), mapping_.size())); }
  /// See annex.hpp, ledger.hpp and holding_area.hpp. Empty if there is none.
  Annex annex() const;
  Annex ledger() const;
  Annex holding_area() const;
  std::span<char> device_slots() const;
  /// For the ring's creator, who keeps it mapped.
  MappedAnnex map_ledger() const;
  /// Only the ring's creator keeps this.
  const os::Fd& file() const { return file_; }

  void close_file() { file_.reset(); }
  /// Frees the payload's memory until it is written again. No frame may be unread or under way.
  void free_payload() const;
  /// Frees the memory. A writer that is still under way writes into pages that nobody reads.
  void retire();

 private:
  Pages(os::Fd file, os::Mapping mapping, const detail::RingIdentity& identity, u64 trailing_bytes);

  os::Fd file_;
  os::Mapping mapping_;
  detail::RingIdentity identity_;
  u64 trailing_bytes_;  // Of the file, behind the ring.
};

}  // namespace perdix::ring
