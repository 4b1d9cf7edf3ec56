#include "history/reserve.hpp"

#include <fcntl.h>

#include <optional>
#include <utility>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// The file's halves are written in turn, so a kill in the middle of one leaves the other. Each has a checksum of the
// rest, a ReserveHeader, and for each log a StoredBacklog, its RingPositions and its StoredChunks with their payloads.
constexpr u64 kHalfBytes = u64{256} << 10;
constexpr u32 kReserveVersion = 1;

struct ReserveHeader {
  u32 version;
  u32 bytes;
  u64 generation;
};

struct StoredBacklog {
  u64 producer;
  u32 rings;
  u32 chunks;
};

struct StoredChunk {
  ChunkKind kind;
  u32 stream;
  u64 time;
  u64 sequence;
  u64 size;
};

constexpr u64 kRoomForBacklogs = kHalfBytes - sizeof(u64) - sizeof(ReserveHeader);

os::Path reserve_of(const os::Path& root) { return root.native() + ".reserve"; }

std::string encode_backlog(u64 producer, const Unwritten& backlog) {
  std::string out(os::bytes_of(StoredBacklog{producer, static_cast<u32>(backlog.ring_positions.size()),
                                             static_cast<u32>(backlog.chunks.size())}));
  for (const auto& [ring, position] : backlog.ring_positions) out += os::bytes_of(RingPosition{ring, position});
  for (const UnwrittenChunk& chunk : backlog.chunks) {
    out += os::bytes_of(StoredChunk{chunk.kind, chunk.stream, chunk.time, chunk.sequence, chunk.payload.size()});
    out += chunk.payload;
  }
  return out;
}

std::string_view take_from(std::string_view& rest, std::size_t size) {
  if (size > rest.size()) throw Error("the reserve is malformed");
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

template <class T>
T take_from(std::string_view& rest) {
  return os::load<T>(take_from(rest, sizeof(T)));
}

std::pair<u64, Unwritten> take_backlog(std::string_view& rest) {
  const auto stored = take_from<StoredBacklog>(rest);
  Unwritten backlog;
  for (u32 i = 0; i < stored.rings; ++i) {
    const auto ring = take_from<RingPosition>(rest);
    backlog.ring_positions[ring.ring] = ring.position;
  }
  for (u32 i = 0; i < stored.chunks; ++i) {
    const auto chunk = take_from<StoredChunk>(rest);
    backlog.chunks.push_back(
        {chunk.kind, chunk.stream, chunk.time, chunk.sequence, std::string(take_from(rest, chunk.size))});
  }
  return {stored.producer, std::move(backlog)};
}

/// Nothing unless its checksum holds.
std::optional<std::pair<ReserveHeader, std::string_view>> parse_half(std::string_view half) {
  if (half.size() < kHalfBytes) return std::nullopt;
  const auto sum = take_from<u64>(half);
  const auto header = os::load<ReserveHeader>(half);
  if (header.bytes > kRoomForBacklogs || checksum(half.substr(0, sizeof header + header.bytes)) != sum) {
    return std::nullopt;
  }
  return std::pair(header, half.substr(sizeof header, header.bytes));
}

}  // namespace

bool Reserve::allocate(const os::Path& root) try {
  return posix_fallocate(os::open_file(reserve_of(root), O_RDWR | O_CREAT).get(), 0, 2 * kHalfBytes) == 0;
} catch (const os::SystemError&) {
  return false;
}

Reserve::Reserve(os::Path root) : root_(std::move(root)) {
  const std::string file = read_if_able(reserve_of(root_));
  std::string_view newest;
  for (u64 start = 0; start < file.size() && start <= kHalfBytes; start += kHalfBytes) {
    const auto half = parse_half(std::string_view(file).substr(start, kHalfBytes));
    if (!half || half->first.generation <= generation_) continue;
    if (half->first.version > kReserveVersion) {
      throw TooNew(reserve_of(root_).native() + " was written by a later perdix; upgrade perdix");
    }
    generation_ = half->first.generation;
    newest = half->second;
  }
  bytes_ = newest.size();
  while (!newest.empty()) {
    const auto [producer, backlog] = take_backlog(newest);
    encoded_[producer] = encode_backlog(producer, backlog);
  }
}

std::map<u64, Unwritten> Reserve::backlogs() const {
  std::map<u64, Unwritten> all;
  for (const auto& [producer, encoded] : encoded_) {
    std::string_view rest = encoded;
    all.insert(take_backlog(rest));
  }
  return all;
}

void Reserve::save(u64 producer, const Unwritten& backlog, Syncer& syncer) {
  std::string encoded = encode_backlog(producer, backlog);
  std::string& kept = encoded_[producer];
  if (bytes_ - kept.size() + encoded.size() > kRoomForBacklogs) encoded.clear();
  if (encoded == kept && !is_stale_) return;
  bytes_ = bytes_ - kept.size() + encoded.size();
  kept = std::move(encoded);
  write(syncer);
}

void Reserve::clear(u64 producer, Syncer& syncer) {
  const auto cleared = encoded_.extract(producer);
  if (!cleared) return;
  bytes_ -= cleared.mapped().size();
  allocate(root_);  // The daemon may have started on a full disk.
  write(syncer);
  if (encoded_.empty()) write(syncer);  // No name stays behind in the other half.
}

void Reserve::write(Syncer& syncer) {
  std::string half(os::bytes_of(ReserveHeader{kReserveVersion, static_cast<u32>(bytes_), generation_ + 1}));
  for (const auto& [producer, encoded] : encoded_) half += encoded;
  half.insert(0, os::bytes_of(checksum(half)));
  if (encoded_.empty()) half.resize(kHalfBytes);
  const os::Path path = reserve_of(root_);
  try {
    os::write_at(os::open_file(path, O_WRONLY), generation_ % 2 * kHalfBytes, half, path);
    syncer.note_file(path);
    ++generation_;
    is_stale_ = false;
  } catch (const os::SystemError&) {
    is_stale_ = true;
  }
}

}  // namespace perdix::history
