#include "history/compression.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// A block is what one bad byte costs, and what a reader unpacks to get at one chunk. A larger chunk is alone in its
// own.
constexpr u64 kBlockBytes = u64{32} << 10;
constexpr u64 kTrialBytes = u64{4} << 20;

bool has_shrunk(u64 from, u64 to) { return to <= from - from / 8; }

}  // namespace

Compression::Compression(SegmentName name)
    : name_(std::move(name)),
      reader_(name_),
      size_(reader_.size()),
      draft_path_(name_.path(FileKind::draft)),
      draft_(os::open_file(draft_path_, O_WRONLY | O_CREAT | O_TRUNC)) {}

Compression::~Compression() { unlink(draft_path_.c_str()); }

void Compression::append(BlockHeader& block, std::string& chunks) {
  if (chunks.empty()) return;
  const std::string packed = pack_block(block, chunks, {name_.producer, name_.number, written_});
  os::write_at(draft_, written_, packed, draft_path_);
  written_ += packed.size();
  block = {.offset = block.offset + chunks.size(), .segment_size = size_};
  chunks.clear();
}

bool Compression::write(const std::atomic<bool>& cancelled) {
  if (size_ <= sizeof(SegmentHeader) || reader_.is_compressed()) return false;
  os::write_at(draft_, 0, os::bytes_of(name_.header()), draft_path_);
  written_ = sizeof(SegmentHeader);
  BlockHeader block{.offset = sizeof(SegmentHeader), .segment_size = size_};
  std::string chunks;
  for (u64 offset = block.offset; offset < size_;) {
    const auto chunk = reader_.find(offset, size_);
    const auto payload = chunk && chunk->offset == offset ? reader_.payload(*chunk) : std::nullopt;
    if (!payload || cancelled) return false;
    const u64 stride = chunk->header.stride();
    if (chunks.size() + stride > kBlockBytes) append(block, chunks);
    if (offset + stride > size_ || (block.offset >= kTrialBytes && !has_shrunk(block.offset, written_))) return false;
    chunks.append(os::bytes_of(chunk->header))
        .append(*payload)
        .append(stride - sizeof(ChunkHeader) - payload->size(), '\0');
    block.streams |= stream_bit(chunk->header.stream);
    offset += stride;
  }
  append(block, chunks);
  return has_shrunk(size_, written_);
}

u64 Compression::publish() {
  const os::Path path = name_.path(FileKind::compressed);
  const os::Fd folder = os::open_file(name_.folder(), O_RDONLY);
  if (fdatasync(draft_.get()) != 0) os::fail("cannot sync", draft_path_.native());
  if (std::rename(draft_path_.c_str(), path.c_str()) != 0) os::fail("cannot create", path.native());
  if (fsync(folder.get()) != 0 && errno != EINVAL) {
    draft_path_ = path;  // A power cut could take it, so it must not replace the plain file.
    os::fail("cannot sync", path.native());
  }
  return written_;
}

void CompressionQueue::add(Item item) {
  const std::scoped_lock held(mutex_);
  if (items_.empty()) changed_.notify_one();
  items_.insert(item);
}

void CompressionQueue::remove(Item item) {
  const std::scoped_lock held(mutex_);
  items_.erase(item);
}

std::optional<CompressionQueue::Item> CompressionQueue::take() {
  const std::scoped_lock held(mutex_);
  if (items_.empty()) return std::nullopt;
  return items_.extract(std::prev(items_.end())).value();  // A log's oldest segments may be about to expire.
}

bool CompressionQueue::await_item() {
  std::unique_lock held(mutex_);
  changed_.wait(held, [this] { return is_closed_ || !items_.empty(); });
  return !is_closed_;
}

bool CompressionQueue::pause(std::chrono::nanoseconds time) {
  std::unique_lock held(mutex_);
  return !changed_.wait_for(held, time, [this] { return is_closed_; });
}

void CompressionQueue::close() {
  const std::scoped_lock held(mutex_);
  is_closed_ = true;
  changed_.notify_one();
}

}  // namespace perdix::history
