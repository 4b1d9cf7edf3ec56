#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "history/block.hpp"
#include "history/files.hpp"

namespace perdix::history {

/// Reads chunks from a segment, which may be growing, compressed, cut short, damaged or missing. Offsets are those of
/// the plain segment either way. Any call may open the file, and throw TooNew.
class SegmentReader {
 public:
  struct Found {
    u64 offset;
    ChunkHeader header;
  };

  static constexpr u64 kReadAhead = u64{32} << 10;

  /// For as long as the segment's writer has it open as `lent`, nothing else is opened.
  explicit SegmentReader(SegmentName name, u64 read_ahead = kReadAhead, std::weak_ptr<const os::Fd> lent = {})
      : name_(std::move(name)), read_ahead_(read_ahead), lent_(std::move(lent)) {}

  const SegmentName& name() const { return name_; }
  u64 size();
  bool is_compressed();
  /// Whether the file was missing, or the disk refused a read.
  bool has_failed() const { return has_failed_; }

  /// The first intact header at or after `offset`, and before `limit`. It may pass over chunks whose `stream_bit` is
  /// not among `streams`.
  std::optional<Found> find(u64 offset, u64 limit, u64 streams = kAllStreams);

  /// Valid until the next call. Nothing if the payload is damaged.
  std::optional<std::string_view> payload(const Found& chunk);

  /// Lets go of the descriptor until it is needed again, and of the buffer, unless that is small and wanted.
  void rest(bool keep_buffer);

 private:
  void open();
  /// After a read that fell short of `end`. True if another is worth trying: a network's server forgets a file that is
  /// deleted, as when it has been compressed, and this host may remember an old size.
  bool refresh(u64 end);
  bool holds(u64 offset, u64 bytes) const {
    return offset >= buffered_at_ && offset + bytes <= buffered_at_ + buffered_;
  }
  std::string_view held(u64 offset, u64 bytes) const { return {buffer_.data() + (offset - buffered_at_), bytes}; }
  std::optional<u64> load(u64 offset, u64 bytes, u64 limit, u64 streams);
  std::optional<u64> load_plain(u64 offset, u64 bytes, u64 limit);
  std::optional<u64> load_block(u64 offset, u64 bytes, u64 limit, u64 streams);
  std::optional<Block> block_from(u64 at) const;
  std::optional<Block> block_near(u64 offset) const;

  SegmentName name_;
  u64 read_ahead_;
  std::weak_ptr<const os::Fd> lent_;
  std::shared_ptr<const os::Fd> file_;  // Null until it is needed. It holds no descriptor if the file is missing.
  bool is_compressed_ = false;
  bool has_failed_ = false;
  std::vector<char> buffer_;
  u64 buffered_at_ = 0;
  u64 buffered_ = 0;
  u64 last_stride_ = 0;
  std::optional<Block> block_;  // The last that was looked at.
};

}  // namespace perdix::history
