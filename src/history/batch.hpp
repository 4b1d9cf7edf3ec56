#pragma once

#include <span>
#include <string>
#include <vector>

#include "history/chunk.hpp"
#include "os/files.hpp"

namespace perdix::history {

/// A batch as it will lie in the segment. Its small parts are copied together, and long runs of frames stay in place.
/// A thread can have only one at a time, since its batches share a buffer.
class Batch {
 public:
  struct Chunk {
    u64 start;       // In the batch.
    u64 payload_at;  // In what it has copied.
    ChunkHeader header;
  };

  explicit Batch(const Place& place);

  /// `frames` must stay valid until `write_to`.
  void add(ChunkHeader header, std::string_view payload, std::span<const std::string_view> frames = {});

  u64 size() const { return copied_.size() + borrowed_bytes_; }
  const std::vector<Chunk>& chunks() const { return chunks_; }
  /// Empty for frames, into which the store never looks.
  std::string_view payload(const Chunk& chunk) const;

  void write_to(const os::Fd& file, const os::Path& path) const;

 private:
  Place place_;
  std::string& copied_;
  std::vector<std::pair<u64, std::string_view>> borrowed_;  // Each goes in at that place in `copied_`.
  u64 borrowed_bytes_ = 0;
  std::vector<Chunk> chunks_;
};

}  // namespace perdix::history
