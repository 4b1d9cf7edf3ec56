#pragma once

#include <perdix/writer.hpp>

namespace perdix {

template <class T>
class Queue;

/// Pushes values from kernels into a Queue. Pass it by value. It must not be used once its queue has gone.
template <class T>
class QueueWriter {
 public:
#ifdef __CUDACC__
  /// Lanes that call it together share one frame. False if the value was dropped.
  PERDIX_ON_DEVICE bool push(const T& value) const {
    detail::Cells<detail::round_up(sizeof(T), detail::kCellBytes)> held;
    detail::copy_bytes(held.cells, &value, sizeof(T));
    // A warp keeps to one shard, and so each thread's values stay in order.
    const unsigned block = (((blockIdx.z * gridDim.y) + blockIdx.y) * gridDim.x) + blockIdx.x;
    const unsigned thread = (((threadIdx.z * blockDim.y) + threadIdx.y) * blockDim.x) + threadIdx.x;
    const detail::WriterState shard = shards_[(block + (thread / 32)) % count_];
    if constexpr (sizeof(T) <= kMaxInRegisters) {
      return detail::write_held_from_device(shard, shard.traits(), {}, held);
    } else {
      return detail::write_from_device(shard, reinterpret_cast<const char*>(held.cells), held.bytes());
    }
  }
#endif

 private:
  // A larger value goes by way of the stack, or a block of 1,024 threads would run out of registers.
  static constexpr unsigned kMaxInRegisters = 64;

  friend class Queue<T>;
  PERDIX_INLINE QueueWriter(const detail::WriterState* shards, unsigned count) : shards_(shards), count_(count) {}

  const detail::WriterState* shards_;
  unsigned count_;
};

}  // namespace perdix
