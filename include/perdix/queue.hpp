// The ring as a queue from a program's kernels to its own threads, with no daemon.
#pragma once

#include <perdix/detail/write_records.hpp>
#include <perdix/producer.hpp>
#include <perdix/queue_writer.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace perdix {

struct QueueOptions {
  /// Each shard is a ring, and a thread that reads it. From 1 to 64.
  unsigned shards = 1;
  /// Of each shard: a power of two, 64 KiB to 1 GiB.
  std::size_t ring_bytes = std::size_t{4} << 20;
  Overflow overflow = Overflow::wait;
  /// How long kernels wait for a consumer that stands still.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
};

namespace detail {

class UntypedQueue {
 public:
  using Consumer = std::function<void(const void* values, std::size_t count, unsigned shard)>;

  UntypedQueue(std::size_t value_bytes, Consumer consumer, const QueueOptions& options);
  UntypedQueue(const UntypedQueue&) = delete;
  UntypedQueue& operator=(const UntypedQueue&) = delete;
  ~UntypedQueue();

  /// In device memory.
  const WriterState* shards() const;
  unsigned shard_count() const;
  void flush();
  std::uint64_t dropped();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

/// Hands the values that kernels on the current GPU push to `consumer`, while they run. Each shard calls it from a
/// thread of its own. The values of one thread of one launch all reach the same shard, in order.
template <class T>
class Queue {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= detail::kLongRecord && alignof(T) <= 256,
                "T must be trivially copyable, of 4,096 bytes at most, and aligned to 256 at most");

 public:
  /// `values` lasts until it returns. It must not wait for the GPU, whose kernels may be waiting for it.
  using Consumer = std::function<void(std::span<const T> values, unsigned shard)>;

  /// Runs a kernel, so make it before launching one that never ends. Throws where there is no GPU.
  explicit Queue(Consumer consumer, const QueueOptions& options = {})
      : queue_(sizeof(T), untyped(std::move(consumer)), options) {}

  [[nodiscard]] QueueWriter<T> writer() const { return {queue_.shards(), queue_.shard_count()}; }

  /// Waits for the GPU's queued kernels, and until the consumer has had all that they pushed. Throws what the consumer
  /// threw, or after a kernel's fault a CudaError. The destructor flushes too, and prints what this would throw.
  void flush() { queue_.flush(); }

  /// How many values have been dropped so far. It waits for no kernel. The destructor prints any that this has not
  /// told.
  [[nodiscard]] std::uint64_t dropped() { return queue_.dropped(); }

 private:
  static detail::UntypedQueue::Consumer untyped(Consumer consumer) {
    if (!consumer) throw Error("a queue needs a consumer");
    return [consumer = std::move(consumer)](const void* values, std::size_t count, unsigned shard) {
      consumer({static_cast<const T*>(values), count}, shard);
    };
  }

  detail::UntypedQueue queue_;
};

}  // namespace perdix
