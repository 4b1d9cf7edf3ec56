#include "history/thinning.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "history/batch.hpp"
#include "os/bytes.hpp"

namespace perdix::history {
namespace {

constexpr u64 kWrittenAtOnce = u64{256} << 10;

/// Adds chunks to a segment and to its index.
class Appender {
 public:
  Appender(const SegmentName& name, const os::Fd& file, u64 size) : name_(name), file_(file), size_(size) {
    if (size_ == 0) {
      os::write_at(file_, 0, os::bytes_of(name_.header()), name_.path());
      size_ = sizeof(SegmentHeader);
    } else {
      index_ = Index::scan(name_, size_);
    }
    batch_.emplace(Place{name_.producer, name_.number, size_});
  }

  const Index& index() const { return index_; }

  void add(const ChunkHeader& header, std::string_view payload) {
    batch_.value().add(header, payload);
    const Batch::Chunk& chunk = batch_->chunks().back();
    index_.add(size_ + chunk.start, chunk.header, batch_->payload(chunk));
    if (batch_->size() < kWrittenAtOnce && header.kind != ChunkKind::progress) return;
    batch_->write_to(file_, name_.path());
    size_ += batch_->size();
    batch_.emplace(Place{name_.producer, name_.number, size_});
  }

 private:
  const SegmentName& name_;
  const os::Fd& file_;
  u64 size_;
  Index index_;
  std::optional<Batch> batch_;
};

}  // namespace

Thinned copy_streams(std::span<const u32> streams, const SegmentName& from, std::pair<u64, u64> stretch,
                     const SegmentName& to, u64 size) {
  u64 bits = 0;
  for (const u32 stream : streams) bits |= stream_bit(stream);
  const os::Fd file = os::open_file(to.path(), O_WRONLY | O_CREAT | (size == 0 ? O_TRUNC : 0));
  try {
    Thinned thinned;
    Appender out(to, file, size);
    SegmentReader reader(from);
    for (u64 offset = stretch.first; const auto chunk = reader.find(offset, stretch.second, bits);) {
      const ChunkHeader& header = chunk->header;
      offset = chunk->offset + header.stride();
      const bool is_needed =
          header.kind == ChunkKind::open ? !out.index().defines(header.stream) : header.in_sequence();
      if (!is_needed || !std::ranges::binary_search(streams, header.stream)) continue;
      const std::optional<std::string_view> payload = reader.payload(*chunk);
      if (!payload) continue;
      out.add(header, *payload);
      u64& after = thinned.chunks_after[header.stream];
      if (header.in_sequence()) after = header.sequence + 1;
    }
    out.add({.kind = ChunkKind::progress}, {});
    thinned.segment = {out.index().size(), out.index().size(), out.index().save(to), to.edition};
    if (thinned.segment.index_bytes == 0) unlink(to.index_path().c_str());
    return thinned;
  } catch (const Error&) {
    std::ignore = size == 0 ? unlink(to.path().c_str()) : ftruncate(file.get(), static_cast<off_t>(size));
    throw;
  }
}

}  // namespace perdix::history
