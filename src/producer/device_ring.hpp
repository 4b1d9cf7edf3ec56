#pragma once

#include <perdix/token_writer.hpp>
#include <perdix/writer.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "ring/pages.hpp"

struct CUstream_st;

namespace perdix::producer {

/// The ring of one GPU, as the producer sees it. This keeps CUDA out of the programs that need none.
///
/// The context can die at any time. From then on nothing is known of what lay in device memory, and `fault` says why.
class DeviceRing {
 public:
  struct Settings {
    detail::u64 patience;            // As in RingControl.
    detail::u64 resident_bytes = 0;  // Of a ring in device memory that is relayed into the pages. 0 for none.
  };

  DeviceRing() = default;
  DeviceRing(const DeviceRing&) = delete;
  DeviceRing& operator=(const DeviceRing&) = delete;
  virtual ~DeviceRing() = default;

  virtual ring::Pages& pages() = 0;

  /// Gives `writer` its way from this GPU to the stream in `slot`. Throws if that takes memory that cannot be had.
  virtual void route(detail::WriterState& writer, std::size_t slot) = 0;
  /// Turns the stream's writers away, readies the slot for another, and returns what the stream had dropped.
  virtual ring::Count close_slot(std::size_t slot, detail::u32 stream) = 0;
  virtual bool has_dropped() = 0;
  /// The running counts of drops, by slot.
  virtual std::vector<ring::Count> drops() = 0;
  /// How far tickets have been taken. ring::kAllThatIsLeft once the context has died.
  virtual detail::u64 head() = 0;
  /// How far a relay has filled the pages. ring::kAllThatIsLeft if there is none, or none any more.
  virtual detail::u64 relayed() = 0;

  /// Copies a batch's rows to memory that stays valid for good. Throws as `route` does.
  virtual detail::TokenWriterState make_rows(std::span<const detail::TokenRow> rows) = 0;
  /// Queues the replacement of a row, and returns a mark for `has_passed`. Throws if that cannot be queued.
  virtual detail::u64 hand_over(const detail::TokenWriterState& batch, std::size_t row, detail::TokenRow next,
                                CUstream_st* cuda_stream) = 0;
  /// Once it is true, the mark is spent.
  virtual bool has_passed(detail::u64 mark) = 0;
  virtual void clear_rows(const detail::TokenWriterState& batch) = 0;
  /// Whether what is queued there would go into a graph, or would spoil one.
  virtual bool is_capturing(CUstream_st* cuda_stream) = 0;

  /// Makes this GPU the calling thread's, for good. Switching back to a default that the program does not use would
  /// create a context there.
  virtual void bind_thread() = 0;

  /// Keeps the time that kernels give their records in step with the host's clock. To be called often.
  virtual void follow_clock() = 0;

  /// Looks at the context. Nothing while it lives; empty if the program ended it; otherwise what went wrong.
  virtual std::optional<std::string> fault() = 0;

  /// Marks the work that is queued on the GPU now.
  virtual detail::u64 mark_work() = 0;
  /// Whether that work has finished by the deadline. Unlike the rest, it may be called from several threads at once.
  virtual bool await_work(detail::u64 mark, os::Clock::time_point deadline) = 0;

  /// Frees the pages, once no kernel can write to them any more.
  virtual void retire() = 0;
};

}  // namespace perdix::producer
