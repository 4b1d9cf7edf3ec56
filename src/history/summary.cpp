#include "history/summary.hpp"

#include <cstring>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// The file is a SegmentHeader, a checksum of the rest, and a StoredLog. Its lists follow, each after its length.
constexpr std::size_t kSummedFrom = sizeof(SegmentHeader) + sizeof(u64);
constexpr u64 kNoChunk = ~u64{0};
constexpr u64 kInExpired = u64{1} << 32;  // Added to a ring's number.
constexpr u32 kFinished = 1;
constexpr u32 kBrief = 2;

struct StoredLog {
  u32 expired_through;
  u32 whole_through;
  u32 last_segment;
  u32 flags;
  u64 updated;
};

struct StoredSegment {
  u32 number;
  u32 edition;
  u64 size;
};

struct StoredStream {
  u32 id;
  u32 may_lack_tail;
  streams::Position expired;
  streams::Position end;
  u64 updated;
  u64 first_offset;
  u64 end_chunk;
  u64 checkpoint_chunk;
  u64 checkpoint_at;
};

struct StoredDrops {
  u64 ring;
  Count count;
};

void put_length(std::string& out, std::size_t length) { out += os::bytes_of(static_cast<u32>(length)); }

void put_text(std::string& out, std::string_view text) {
  put_length(out, text.size());
  out += text;
}

void put_stream(std::string& out, u32 id, const StreamState& stream, bool is_erased) {
  const std::optional<streams::Checkpoint> checkpoint = is_erased ? std::nullopt : stream.checkpoint();
  out += os::bytes_of(StoredStream{id, stream.may_lack_tail ? 1U : 0U, stream.expired, stream.end, stream.updated,
                                   stream.first_offset, stream.end_chunk().value_or(kNoChunk),
                                   stream.checkpoint_chunk(), checkpoint ? checkpoint->at : 0});
  put_length(out, stream.segments.ranges().size());
  for (const SegmentRanges::Range& range : stream.segments.ranges()) out += os::bytes_of(range);
  put_length(out, stream.dropped().size() + stream.expired_drops().size());
  for (const auto& [ring, count] : stream.dropped()) out += os::bytes_of(StoredDrops{ring, count});
  for (const auto& [ring, count] : stream.expired_drops()) out += os::bytes_of(StoredDrops{ring | kInExpired, count});
  put_text(out, is_erased ? "" : stream.definition_text());
  put_text(out, stream.end_chunk() ? encode(is_erased ? streams::Ending{} : *stream.ending()) : "");
  put_text(out, checkpoint ? encode(*checkpoint) : "");
}

/// Its calls throw for what is malformed.
class SummaryParser {
 public:
  explicit SummaryParser(std::string_view bytes) : rest_(bytes) {}

  Summary parse(u64 producer) {
    const auto head = take<StoredLog>();
    require(head.expired_through <= head.whole_through && head.whole_through <= head.last_segment);
    Log log{.producer = producer,
            .last_segment = head.last_segment,
            .expired_through = head.expired_through,
            .updated = head.updated,
            .finished = (head.flags & kFinished) != 0};
    for (auto left = take<u32>(); left != 0; --left) {
      const auto ring = take<RingPosition>();
      log.ring_positions[ring.ring] = ring.position;
    }
    for (auto left = take<u32>(); left != 0; --left) {
      const auto [number, edition, size] = take<StoredSegment>();
      require((number > head.expired_through || edition != 0) && number != 0 && number <= head.last_segment);
      require(size <= kLargestSegment);
      log.set_segment(number, {.size = size, .edition = edition});
    }
    const bool is_brief = (head.flags & kBrief) != 0;
    for (auto left = take<u32>(); left != 0; --left) parse_stream(log, is_brief);
    require(rest_.empty());
    return {std::move(log), head.whole_through, is_brief};
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error("a summary is malformed");
  }

  std::string_view take_bytes(std::size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <class T>
  T take() {
    return os::load<T>(take_bytes(sizeof(T)));
  }

  std::string_view take_text() { return take_bytes(take<u32>()); }

  void parse_stream(Log& log, bool is_clipped) {
    const auto stored = take<StoredStream>();
    require(stored.expired.chunk <= stored.end.chunk && stored.first_offset <= kLargestSegment);
    StreamState& stream = log.stream(stored.id, stored.updated);
    stream.may_lack_tail = stored.may_lack_tail != 0;
    stream.expired = stored.expired;
    stream.end = stored.end;
    stream.updated = stored.updated;
    stream.first_offset = stored.first_offset;
    for (auto left = take<u32>(); left != 0; --left) {
      const auto range = take<SegmentRanges::Range>();
      require(range.first != 0 && range.first <= range.last);
      stream.segments.add(range);
    }
    if (is_clipped || stream.expired.chunk != 0 || stream.segments.empty()) log.clipped.insert(stored.id);
    for (auto left = take<u32>(); left != 0; --left) {
      const auto drops = take<StoredDrops>();
      const u64 ring = drops.ring & ~kInExpired;
      if (ring == drops.ring) {
        stream.set_dropped(ring, drops.count);
      } else {
        stream.set_expired_drops(ring, drops.count);
      }
    }
    stream.define({log.producer, stored.id}, take_text());
    if (const std::string_view text = take_text(); stored.end_chunk != kNoChunk)
      stream.end_with(text, stored.end_chunk);
    if (const std::string_view text = take_text(); !text.empty()) {
      stream.set_checkpoint(text, stored.checkpoint_chunk, stored.checkpoint_at);
    }
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Summary> read_summary(const os::Path& root, u64 producer) {
  const SegmentName name{root, producer};
  for (const FileKind kind : {FileKind::summary, FileKind::summary_copy}) {
    const std::string file = read_if_able(name.path(kind));
    name.check_version(kind, file);
    if (file.size() < kSummedFrom) continue;
    const std::string_view summed = std::string_view(file).substr(kSummedFrom);
    if (os::load<u64>(std::string_view(file).substr(sizeof(SegmentHeader))) != checksum(summed, producer)) continue;
    try {
      Summary summary = SummaryParser(summed).parse(producer);
      summary.log.summary_bytes = file.size();
      summary.log.is_summary_whole = kind == FileKind::summary;
      return summary;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

std::string encode_summary(const Log& log) {
  std::string out(os::bytes_of(SegmentName{{}, log.producer}.header()));
  out.reserve(log.summary_bytes);
  out.resize(kSummedFrom);
  const bool is_brief = log.streams.size() > kFewStreams;
  out += os::bytes_of(StoredLog{log.expired_through, log.last_segment - (log.open_index ? 1 : 0), log.last_segment,
                                (log.finished ? kFinished : 0) | (is_brief ? kBrief : 0), log.updated});
  put_length(out, log.ring_positions.size());
  for (const auto& [ring, position] : log.ring_positions) out += os::bytes_of(RingPosition{ring, position});
  put_length(out, log.segments.size());
  for (const auto& [number, segment] : log.segments)
    out += os::bytes_of(StoredSegment{number, segment.edition, segment.size});
  std::vector<u32> ids;
  if (is_brief) {
    ids.assign(log.clipped.begin(), log.clipped.end());
  } else {
    for (const auto& [id, stream] : log.streams) ids.push_back(id);
  }
  std::erase_if(ids, [&log](u32 id) { return log.streams.at(id).is_gone; });
  put_length(out, ids.size());
  for (const u32 id : ids) put_stream(out, id, log.streams.at(id), log.mark(id).is_erased);
  const u64 sum = checksum(std::string_view(out).substr(kSummedFrom), log.producer);
  std::memcpy(&out[sizeof(SegmentHeader)], &sum, sizeof sum);
  return out;
}

}  // namespace perdix::history
