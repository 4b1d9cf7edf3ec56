#include "history/batch.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <tuple>

namespace perdix::history {
namespace {

constexpr std::size_t kShortestBorrowed = 4096;
constexpr std::size_t kShortestAllocated = std::size_t{128} << 10;

/// ext4 reserves a write's blocks one by one, which takes a third of its time, unless they are allocated together
/// first. If this fails, the write will say why.
void allocate_if_quicker(const os::Fd& file, u64 offset, u64 bytes) {
  if (struct statfs system{}; fstatfs(file.get(), &system) != 0 || system.f_type != EXT4_SUPER_MAGIC) return;
  std::ignore = fallocate(file.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(bytes));
}

iovec as_part(std::string_view bytes) { return {const_cast<char*>(bytes.data()), bytes.size()}; }

/// It uses `parts` up.
void write_parts(const os::Fd& file, u64 offset, std::span<iovec> parts, const os::Path& path) {
  while (!parts.empty()) {
    const auto count = static_cast<int>(std::min<std::size_t>(parts.size(), IOV_MAX));
    const ssize_t written =
        os::retry([&] { return pwritev(file.get(), parts.data(), count, static_cast<off_t>(offset)); });
    if (written < 0) os::fail("cannot write to", path.native());
    offset += written;
    std::size_t left = written;
    for (; !parts.empty() && left >= parts[0].iov_len; parts = parts.subspan(1)) left -= parts[0].iov_len;
    if (left != 0) parts[0] = {static_cast<char*>(parts[0].iov_base) + left, parts[0].iov_len - left};
  }
}

std::string& shared_buffer() {
  thread_local std::string buffer;  // One for all of a thread's logs, or memory would grow with their number.
  return buffer;
}

}  // namespace

Batch::Batch(const Place& place) : place_(place), copied_(shared_buffer()) { copied_.clear(); }

void Batch::add(ChunkHeader header, std::string_view payload, std::span<const std::string_view> frames) {
  const u64 start = size();
  const u64 payload_at = copied_.append(sizeof header, '\0').size();
  if (payload.empty() && frames.size() == 1 && frames[0].size() >= kShortestBorrowed) {
    payload = borrowed_.emplace_back(payload_at, frames[0]).second;
    borrowed_bytes_ += payload.size();
  } else {
    copied_.append(payload);
    for (const std::string_view piece : frames) copied_.append(piece);
    payload = std::string_view(copied_).substr(payload_at);
  }
  seal(header, payload, {place_.producer, place_.segment, place_.offset + start});
  std::memcpy(&copied_[payload_at - sizeof header], &header, sizeof header);
  copied_.append(start + header.stride() - size(), '\0');
  chunks_.push_back({start, payload_at, header});
}

std::string_view Batch::payload(const Chunk& chunk) const {
  if (chunk.header.kind == ChunkKind::frames) return {};
  return std::string_view(copied_).substr(chunk.payload_at, chunk.header.size);
}

void Batch::write_to(const os::Fd& file, const os::Path& path) const {
  if (size() >= kShortestAllocated) allocate_if_quicker(file, place_.offset, size());
  std::vector<iovec> parts;
  u64 done = 0;
  for (const auto& [at, frames] : borrowed_) {
    parts.push_back(as_part(std::string_view(copied_).substr(done, at - done)));
    parts.push_back(as_part(frames));
    done = at;
  }
  parts.push_back(as_part(std::string_view(copied_).substr(done)));
  write_parts(file, place_.offset, parts, path);
}

}  // namespace perdix::history
