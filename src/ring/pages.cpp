#include "ring/pages.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

#include "os/bytes.hpp"
#include "os/files.hpp"

namespace perdix::ring {

using detail::RingIdentity;

namespace {

constexpr int kSealFutureWrite = 0x10;  // F_SEAL_FUTURE_WRITE, which headers before Linux 5.1 lack.

u64 file_bytes(u64 capacity) {
  return detail::round_up(detail::RingView::mapping_bytes(capacity), detail::kRingHeaderBytes);
}

/// What is always mapped of a file of this size.
u64 mapped_bytes(const RingIdentity& ring, u64 size) {
  const u64 with_slots = file_bytes(ring.capacity) + kDeviceSlotsBytes;
  return ring.index != kHostRing && ring.version == detail::kRingVersion && size >= with_slots
             ? with_slots
             : file_bytes(ring.capacity);
}

}  // namespace

MappedAnnex Annex::map() const {
  if (size == 0) return {};
  // From the ring's last page.
  const std::size_t before = 1 + (reinterpret_cast<std::uintptr_t>(ring_end) - 1) % sysconf(_SC_PAGESIZE);
  os::Mapping mapping = os::Mapping::again(ring_end - before, before + offset + size);
  const std::span bytes(mapping.data() + before + offset, size);
  return {std::move(mapping), bytes};
}

Pages::Pages(os::Fd file, os::Mapping mapping, const RingIdentity& identity, u64 trailing_bytes)
    : file_(std::move(file)), mapping_(std::move(mapping)), identity_(identity), trailing_bytes_(trailing_bytes) {}

Pages Pages::create(u64 producer, u32 index, u64 capacity, bool with_annex) {
  u64 bytes = file_bytes(capacity) + (with_annex ? kAnnexBytes : 0);
  if (const u64 whole = file_bytes(capacity) + kAnnexBytes + kLedgerBytes + kHoldingBytes;
      index == kHostRing && whole <= os::largest_file())
    bytes = whole;
  if (index != kHostRing && producer != 0) bytes += kDeviceSlotsBytes;
  // The limit counts for a memfd too, and going past it is a fatal signal.
  bytes = std::min(bytes, os::largest_file());
  if (bytes < file_bytes(capacity)) {
    throw Error("a ring needs " + std::to_string(file_bytes(capacity) >> 10) + " KiB, more than 'ulimit -f' allows");
  }
  os::Fd file = os::Fd::checked(memfd_create("perdix-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING), "cannot create a ring");
  if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    os::fail("cannot size a ring");
  }
  const u32 version = with_annex ? detail::kAnnexedRingVersion : detail::kRingVersion;
  const RingIdentity identity{detail::kRingMagic, version, index, producer, capacity};
  const u64 mapped = mapped_bytes(identity, bytes);
  os::Mapping mapping(file, mapped);
  Pages pages(std::move(file), std::move(mapping), identity, bytes - mapped);
  pages.view().header().identity = pages.identity_;
  return pages;
}

Pages Pages::adopt(const os::Fd& file) {
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) throw Corrupt("the ring is not sealed against shrinking");
  if ((seals & (F_SEAL_WRITE | kSealFutureWrite)) != 0) throw Corrupt("the ring is sealed against writing");
  // Touching one of those is a fatal signal when the system has none left.
  if (struct statfs system{}; fstatfs(file.get(), &system) != 0 || std::cmp_equal(system.f_type, HUGETLBFS_MAGIC)) {
    throw Corrupt("the ring is made of huge pages");
  }
  std::array<char, sizeof(RingIdentity)> buffer{};
  const std::string_view bytes = os::read_at(file, 0, buffer);
  if (bytes.size() < buffer.size()) throw Corrupt("the ring is shorter than its header");

  const auto identity = os::load<RingIdentity>(bytes);
  if (identity.magic != detail::kRingMagic) throw Corrupt("the file is not a ring");
  if (identity.version != detail::kRingVersion && identity.version != detail::kAnnexedRingVersion) {
    throw Corrupt("the ring has version " + std::to_string(identity.version) + " and this perdixd reads up to " +
                  std::to_string(detail::kAnnexedRingVersion) + "; run 'perdix stop' so that a newer one can start");
  }
  if (identity.index >= kMaxRings) throw Corrupt("the ring's index is out of range");
  if (!std::has_single_bit(identity.capacity) || identity.capacity < kSmallestRing ||
      identity.capacity > kLargestRing) {
    throw Corrupt("the ring's capacity is not a power of two in range");
  }
  const u64 size = os::file_size(file);
  if (size < file_bytes(identity.capacity)) throw Corrupt("the ring is shorter than its header says");
  const u64 mapped = mapped_bytes(identity, size);
  return {os::Fd(), os::Mapping(file, mapped), identity, size - mapped};
}

Annex Pages::annex() const {
  const u64 most = identity_.version == detail::kAnnexedRingVersion ? kAnnexBytes : 0;
  return {mapping_.data() + mapping_.size(), 0, std::min(trailing_bytes_, most)};
}

Annex Pages::ledger() const {
  return {mapping_.data() + mapping_.size(), kAnnexBytes,
          trailing_bytes_ >= kAnnexBytes + kLedgerBytes ? kLedgerBytes : 0};
}

Annex Pages::holding_area() const {
  constexpr u64 kOffset = kAnnexBytes + kLedgerBytes;
  return {mapping_.data() + mapping_.size(), kOffset, trailing_bytes_ >= kOffset + kHoldingBytes ? kHoldingBytes : 0};
}

std::span<char> Pages::device_slots() const {
  return std::span(mapping_.data(), mapping_.size()).subspan(file_bytes(identity_.capacity));
}

MappedAnnex Pages::map_ledger() const {
  if (ledger().size == 0) return {};
  const u64 offset = mapping_.size() + kAnnexBytes;
  const u64 before = offset % sysconf(_SC_PAGESIZE);
  os::Mapping mapping(file_, before + kLedgerBytes, offset - before);
  const std::span bytes(mapping.data() + before, kLedgerBytes);
  return {std::move(mapping), bytes};
}

void Pages::free_payload() const { madvise(view().at(0), identity_.capacity, MADV_REMOVE); }

void Pages::retire() {
  mapping_.disconnect();
  close_file();
}

}  // namespace perdix::ring
