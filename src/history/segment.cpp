#include "history/segment.hpp"

#include <algorithm>
#include <array>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

constexpr u64 kFarSeek = u64{2} << 20;

}  // namespace

void SegmentReader::open() {
  if (!file_) file_ = lent_.lock();
  if (file_) return;
  // The compressed file is in place before the plain one goes, so in this order one of them is found.
  os::Fd file = open_if_able(name_.path());
  is_compressed_ = !file;
  if (!file) file = open_if_able(name_.path(FileKind::compressed));
  has_failed_ = has_failed_ || !file;
  std::array<char, sizeof(SegmentHeader)> start{};
  name_.check_version(is_compressed_ ? FileKind::compressed : FileKind::plain,
                      read_if_able(file, 0, start).value_or(""));
  file_ = std::make_shared<os::Fd>(std::move(file));
  if (block_) block_ = block_from(block_->at);  // Erasing a stream may have moved the blocks since the last rest.
}

bool SegmentReader::refresh(u64 end) {
  if (!*file_ || !lent_.expired()) return false;
  const std::optional<FileStatus> status = fresh_status(*file_);
  if (status && status->links != 0) return !is_compressed_ && !has_failed_ && status->size >= end;
  file_.reset();
  block_.reset();
  open();
  return true;
}

void SegmentReader::rest(bool keep_buffer) {
  file_.reset();
  if (keep_buffer && buffer_.size() <= kReadAhead) return;
  buffer_ = std::vector<char>();
  buffered_ = 0;
}

bool SegmentReader::is_compressed() {
  open();
  return *file_ && is_compressed_;
}

u64 SegmentReader::size() {
  open();
  std::optional<FileStatus> status = fresh_status(*file_);
  if (!status && refresh(0)) status = fresh_status(*file_);
  if (!is_compressed()) return std::min(status.value_or(FileStatus{}).size, kLargestSegment);
  const auto block = block_from(sizeof(SegmentHeader));
  return block ? block->header.segment_size : 0;
}

/// Buffers `bytes` from the first place at or after `offset` where they can be had, which it returns.
std::optional<u64> SegmentReader::load(u64 offset, u64 bytes, u64 limit, u64 streams) {
  if (holds(offset, bytes)) return offset;
  open();
  buffered_ = 0;
  const auto attempt = [&] {
    return is_compressed_ ? load_block(offset, bytes, limit, streams) : load_plain(offset, bytes, limit);
  };
  const std::optional<u64> start = attempt();
  return start || !refresh(offset + bytes) ? start : attempt();
}

std::optional<u64> SegmentReader::load_plain(u64 offset, u64 bytes, u64 limit) {
  // Reading ahead pays among small chunks, and is wasted when hopping over large ones.
  for (bool ahead = last_stride_ < read_ahead_; offset + bytes <= limit; ahead = false) {
    const u64 wanted = std::max(bytes, ahead ? std::min(read_ahead_, limit - offset) : 0);
    if (buffer_.size() < wanted) buffer_ = std::vector<char>(wanted);
    if (const auto read = read_if_able(*file_, offset, {buffer_.data(), wanted})) {
      buffered_at_ = offset;
      buffered_ = read->size();
      return buffered_ >= bytes ? std::optional(offset) : std::nullopt;
    }
    if (!fresh_status(*file_)) break;
    has_failed_ = true;
    if (wanted == bytes) offset = on_disk(offset + 1);  // Past the bad sector.
  }
  return std::nullopt;
}

std::optional<Block> SegmentReader::block_from(u64 at) const {
  return find_block(*file_, {name_.producer, name_.number, at});
}

/// A block that begins at or before `offset`, and not long before. Failing that, the first.
std::optional<Block> SegmentReader::block_near(u64 offset) const {
  std::optional<Block> low = block_ && block_->header.offset <= offset ? block_ : block_from(sizeof(SegmentHeader));
  if (!low || offset < low->header.offset + kFarSeek) return low;
  for (u64 high = os::file_size(*file_); high > low->at + kReadAhead;) {
    const u64 middle = detail::round_up((low->at + high) / 2, kChunkAlignment);
    if (const auto block = block_from(middle); block && block->header.offset <= offset) {
      low = block;
    } else {
      high = middle;
    }
  }
  return low;
}

std::optional<u64> SegmentReader::load_block(u64 offset, u64 bytes, u64 limit, u64 streams) {
  for (auto block = block_near(offset); block; block = block_from(block->at + block->header.stride())) {
    const BlockHeader& header = block->header;
    const u64 start = std::max(offset, header.offset);
    if (start + bytes > limit) break;
    block_ = block;
    if (start + bytes > header.offset + header.size || (header.streams & streams) == 0) continue;
    if (!unpack_block(*file_, *block, buffer_)) continue;
    buffered_at_ = header.offset;
    buffered_ = header.size;
    return start;
  }
  return std::nullopt;
}

std::optional<SegmentReader::Found> SegmentReader::find(u64 offset, u64 limit, u64 streams) {
  for (; offset + sizeof(ChunkHeader) <= limit; offset += kChunkAlignment) {
    const std::optional<u64> start = load(offset, sizeof(ChunkHeader), limit, streams);
    if (!start) break;
    offset = *start;
    const auto header = os::load<ChunkHeader>(held(offset, sizeof(ChunkHeader)));
    const bool intact = is_intact(header, {name_.producer, name_.number, offset});
    last_stride_ = intact ? header.stride() : 0;
    if (intact) return Found{offset, header};
  }
  return std::nullopt;
}

std::optional<std::string_view> SegmentReader::payload(const Found& chunk) {
  const u64 start = chunk.offset + sizeof(ChunkHeader);
  const u64 size = chunk.header.size;
  if (size != 0 && load(start, size, start + size, kAllStreams) != start) return std::nullopt;
  const std::string_view bytes = size != 0 ? held(start, size) : "";
  return checksum(bytes) == chunk.header.payload_checksum ? std::optional(bytes) : std::nullopt;
}

}  // namespace perdix::history
