#pragma once

#include <perdix/producer.hpp>

#include <atomic>
#include <cstddef>
#include <map>
#include <set>

#include "capi/gpu_reader.hpp"
#include "producer/marks.hpp"

namespace perdix::capi {

/// What the slow way has put into one graph on one CUDA stream, where it runs piece after piece. Nobody tells us of a
/// graph's last replay, so none of it is ever freed. Only the thread that captures may add to it.
class CapturedWork final : public producer::Replays {
 public:
  /// Null unless the reader's CUDA stream is being captured.
  static CapturedWork* of(const GpuReader& gpu);

  /// Page-locked memory that is none of `taken`, to which it is added. Later pieces use it again.
  char* memory(const GpuReader& gpu, std::size_t bytes, std::set<char*>& taken);
  /// Each replay calls it, in a thread of the driver's where CUDA must not be called.
  void add(const GpuReader& gpu, std::function<void()> work);

  producer::Work mark() override;

 private:
  class Mark;

  explicit CapturedWork(const GpuReader& gpu);
  /// Calls the driver in the graph's context. It does nothing once that has ended, since its handles then dangle.
  void in_context(const std::function<void()>& calls) const;

  void* context_ = nullptr;
  void* witness_ = nullptr;  // Memory that ends with the context.
  std::uint64_t witness_id_ = 0;
  std::multimap<std::size_t, char*> blocks_;  // By their size.
  std::atomic<void*> last_event_ = nullptr;   // Each launch of the graph records it behind the last piece.
};

/// Waits for the queued replays that write to a stream, unless the GPU has stalled. False if there is no such graph.
bool follow_replays(const detail::ProducerCore& producer, detail::u32 stream);

}  // namespace perdix::capi
