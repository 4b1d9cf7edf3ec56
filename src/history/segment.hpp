#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/chunk.hpp"
#include "os/files.hpp"

namespace perdix::history {

constexpr u64 kSegmentMagic = 0x474c584944524550;  // "PERDIXLG"

struct SegmentHeader {
  u64 magic = kSegmentMagic;
  u32 version = kFormatVersion;
  u32 number = 0;
  u64 producer = 0;
  u64 checksum = 0;
};

/// History that a later perdix wrote.
class TooNew : public Error {
 public:
  using Error::Error;
};

/// One file of a producer's log.
struct SegmentName {
  os::Path root;
  u64 producer = 0;
  u32 number = 0;

  os::Path folder() const;
  os::Path path() const;
  os::Path index_path() const;
  SegmentHeader header() const;
};

/// The logs under `root`, and the segments of one, in order. Other files are passed over.
std::vector<u64> list_logs(const os::Path& root);
std::vector<u32> list_segments(const os::Path& root, u64 producer);

/// Reads chunks from a segment, which may be growing, cut short, damaged or missing.
class SegmentReader {
 public:
  struct Found {
    u64 offset;
    ChunkHeader header;
  };

  /// Throws TooNew.
  explicit SegmentReader(const SegmentName& name);

  bool is(u64 producer, u32 number) const { return producer == producer_ && number == number_; }
  u64 size() const { return file_ ? os::file_size(file_) : 0; }

  /// The first intact header at or after `offset`. Nothing at or past `limit` is read.
  std::optional<Found> find(u64 offset, u64 limit);

  /// Valid until the next call. Nothing if the payload is damaged.
  std::optional<std::string_view> payload(const Found& chunk);

 private:
  std::string_view read(u64 offset, u64 bytes, u64 read_ahead);

  u64 producer_;
  u32 number_;
  os::Fd file_;
  std::vector<char> buffer_;
  u64 buffered_at_ = 0;
  u64 buffered_ = 0;
  u64 last_stride_ = 0;
};

}  // namespace perdix::history
