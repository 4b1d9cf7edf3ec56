#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>

#include "history/segment.hpp"

namespace perdix::history {

constexpr u64 kSmallestCompressed = u64{32} << 10;

/// Makes a compressed copy of a closed segment, which Store::keep_compressed then takes in place of the plain file.
/// It throws if the disk fails, and leaves no draft behind.
class Compression {
 public:
  explicit Compression(SegmentName name);
  ~Compression();

  /// The long step. It takes no lock that another thread could want, so it may run at any priority. False if the
  /// segment is damaged or does not shrink, or if it was cancelled.
  bool write(const std::atomic<bool>& cancelled);
  /// Puts the copy on disk under its name. Returns its size.
  u64 publish();

 private:
  void append(BlockHeader& block, std::string& chunks);

  SegmentName name_;
  SegmentReader reader_;
  u64 size_;
  os::Path draft_path_;
  os::Fd draft_;
  u64 written_ = 0;
};

/// The closed segments that have yet to be tried. For any thread.
class CompressionQueue {
 public:
  using Item = std::tuple<u64, u32, u32>;  // A log, and a segment's number and edition.

  void add(Item item);
  void remove(Item item);
  std::optional<Item> take();

  // These return false once it is closed.
  bool await_item();
  bool pause(std::chrono::nanoseconds time);
  void close();

  /// Held by whoever rewrites closed segments: to compress one, to erase streams, or to add to a thinned one.
  std::mutex& rewriting() { return rewriting_; }

 private:
  std::mutex rewriting_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<Item> items_;
  bool is_closed_ = false;
};

}  // namespace perdix::history
