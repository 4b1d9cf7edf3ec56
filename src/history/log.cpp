#include "history/log.hpp"

#include <unistd.h>

#include <algorithm>

#include "os/bytes.hpp"
#include "streams/name.hpp"

namespace perdix::history {
namespace {

// NFS may keep a write back, or an old size cached, for a minute.
constexpr std::chrono::minutes kTimeToFinishBatch{2};

void cut_unfinished_batch(const SegmentName& name) {
  if (Index::read(name)) return;
  if (truncate(name.path().c_str(), static_cast<off_t>(Index::scan(name).batches_end())) != 0) {
    os::fail("cannot repair", name.path().native());
  }
}

/// Another host's locks and processes cannot be seen, so only its age tells a batch that is being written from a torn
/// one.
Index peek_at(const SegmentName& name) {
  if (std::optional<Index> index = Index::read(name)) return std::move(*index);
  Index index = Index::scan(name);
  if (index.batches_end() == index.size()) return index;
  std::error_code gone;
  const auto written = std::filesystem::last_write_time(name.path(), gone);
  const bool is_recent = written > std::filesystem::file_time_type::clock::now() - kTimeToFinishBatch;
  return is_recent ? Index::scan(name, index.batches_end()) : index;
}

void add_segment(Log& log, u32 number, const Index& index) {
  log.segments[number] = index.size();
  for (const auto& [key, entry] : index.entries()) log.apply(number, entry.first_offset, entry.header, entry.payload);
}

void apply_to_stream(StreamState& stream, const ChunkHeader& header, std::string_view payload) {
  if (header.in_sequence() && header.sequence >= stream.end.chunk) stream.end = header.next();
  stream.updated = std::max(stream.updated, header.time);
  if (header.kind == ChunkKind::open) {
    stream.definition = parse_definition(payload);
  } else if (header.kind == ChunkKind::gap) {
    const StoredGap gap = parse_gap(payload);
    stream.dropped[gap.ring] = gap.running;
  } else if (header.kind == ChunkKind::end) {
    stream.ending = parse_ending(payload);
  } else if (header.kind == ChunkKind::checkpoint) {
    stream.checkpoint = parse_checkpoint(payload, header.before.bytes);
  }
}

}  // namespace

Count StreamState::all_dropped() const {
  Count total{};
  for (const auto& [ring, count] : dropped) total = total + count;
  return total;
}

streams::Definition stand_in_definition(streams::Key key, u64 time) {
  return {.name = "unnamed/" + streams::producer_text(key.producer) + "/" + std::to_string(key.stream), .opened = time};
}

void Log::apply(u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload) {
  if (header.kind == ChunkKind::finish) {
    finished = true;
  } else if (header.kind == ChunkKind::progress) {
    for (; payload.size() >= sizeof(RingPosition); payload.remove_prefix(sizeof(RingPosition))) {
      const auto ring = os::load<RingPosition>(payload);
      ring_positions[ring.ring] = ring.position;
    }
  } else {
    const auto [found, is_new] = streams.try_emplace(header.stream);
    StreamState& stream = found->second;
    if (is_new) {
      stream.definition = stand_in_definition({producer, header.stream}, header.time);
      stream.first_segment = segment;
      stream.first_offset = offset;
    }
    if (segment == stream.first_segment) stream.first_offset = std::min(stream.first_offset, offset);
    stream.last_segment = segment;
    apply_to_stream(stream, header, payload);
  }
}

Log Log::load(const os::Path& root, u64 producer, bool producer_alive) {
  Log log{.producer = producer, .marks = read_marks(root, producer)};
  const std::vector<u32> numbers = list_segments(root, producer);
  if (producer_alive && !numbers.empty()) cut_unfinished_batch({root, producer, numbers.back()});
  for (const u32 number : numbers) add_segment(log, number, Index::load({root, producer, number}));
  return log;
}

Log Log::peek(const os::Path& root, u64 producer) {
  Log log{.producer = producer, .marks = read_marks(root, producer)};
  try {
    for (const u32 number : list_segments(root, producer)) add_segment(log, number, peek_at({root, producer, number}));
  } catch (const os::SystemError& error) {
    if (error.code() != ENOENT) throw;  // Otherwise it has just been removed.
  }
  return log;
}

}  // namespace perdix::history
