#pragma once

#include <perdix/detail/daemon_path.hpp>
#include <perdix/detail/unwinding.hpp>
#include <perdix/error.hpp>
#include <perdix/level.hpp>
#include <perdix/writer.hpp>

#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>

struct CUstream_st;  // A cudaStream_t points to one.

namespace perdix {

namespace detail {
class BatchCore;
class ProducerCore;
struct StreamAccess;
}  // namespace detail

/// What a writer does when the ring is full. Either way, every record that is dropped is counted and shown as a gap.
enum class Overflow : unsigned char {
  wait,  ///< Wait while perdixd makes progress; drop once it has stood still for `ProducerOptions::patience`.
  drop,  ///< Drop at once.
};

/// Where a GPU's ring lies.
enum class Placement : unsigned char {
  mapped,  ///< In host memory: the lowest latency, and every record outlives a fault.
  device,  ///< In the GPU's memory, and relayed from there: for bursts. What is still there at a fault is lost.
};

struct ProducerOptions {
  /// The size of each ring: one for host threads, and one for each GPU that is used. A power of two, 64 KiB to 1 GiB.
  std::size_t ring_bytes = std::size_t{4} << 20;
  Overflow overflow = Overflow::wait;
  /// How long to wait for a perdixd that stands still. Also how long flushing, closing and a failing exit wait for
  /// queued kernels.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  /// Records below this level are not written. The variable `PERDIX_LOWEST_LEVEL` overrides it.
  Level lowest_level = Level::trace;
  Placement placement = Placement::mapped;
  /// The size of each GPU's ring with `Placement::device`. A power of two, 64 KiB to 64 GiB.
  std::size_t device_ring_bytes = std::size_t{256} << 20;
  /// Also shows the streams on standard output, with no synchronization. So does the variable `PERDIX_ECHO=1`.
  bool echo = false;
};

/// Facts about a stream, shown by `perdix ls --json`. Up to 4 KiB of UTF-8 in all.
using Labels = std::map<std::string, std::string>;

/// A named sequence of records. All but moving and destroying it may be done from several threads at once.
class Stream {
 public:
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// A handle for kernels in the current CUDA context, and for host threads. The first call for a context sets its ring
  /// up, which starts CUDA and waits for queued kernels, so make it before launching one that never ends.
  /// With no GPU the handle serves host threads alone. So it does if the ring cannot be set up, which is said once.
  [[nodiscard]] Writer writer() const;

  /// Writes one record from this thread, without touching CUDA. False if it was dropped, or if the stream has closed.
  bool write(std::string_view text, Level level = Level::info, Role role = Role::none) const noexcept;

  /// The name that readers see, which has `-2` added if the one asked for was live, or `/pidN` if it was live in a
  /// process from which this one descends. Asks perdixd.
  [[nodiscard]] std::string name() const;

  /// Ends the stream after the kernels that are queued now in the contexts where it has a writer, however long they
  /// take. It waits for them up to `ProducerOptions::patience`, and then leaves the end to follow in the background.
  /// With a `reason` the stream ends as failed. So it does when it is closed by unwinding, or by a failing `exit`.
  void close(std::string_view reason = {}) noexcept;
  /// Ends the stream after the work that is queued now on `cuda_stream`, and waits for nothing. Kernels on that
  /// context's other CUDA streams do not hold the end up, and cannot write after it.
  void close(CUstream_st* cuda_stream, std::string_view reason = {}) noexcept;

 private:
  friend class Producer;
  friend class detail::BatchCore;
  friend struct detail::StreamAccess;
  Stream(detail::ProducerCore& core, const detail::WriterState& state, std::string name) noexcept;

  detail::ProducerCore* core_;
  detail::WriterState state_;
  std::string name_;
  detail::Unwinding unwinding_;
};

/// A process's connection to perdixd, which it starts if need be. Where none can be started it says so once, and
/// prints its streams to standard output. Only bad arguments and a lack of memory or descriptors make it throw.
class Producer {
 public:
  explicit Producer(const ProducerOptions& options = {});
  Producer(Producer&& other) noexcept;
  Producer& operator=(Producer&& other) noexcept;
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  /// Opens a stream. A name is up to 255 bytes of UTF-8 with no control characters, grouped by `/`.
  [[nodiscard]] Stream open(std::string_view name, const Labels& labels = {});

  /// Waits for queued kernels, and then until all that was written is in history. False if some of it is not.
  /// Records that the overflow policy dropped do not count against it.
  bool flush() noexcept;

  /// Ends the streams that are still open, and flushes. The destructor calls it. If kernels outlast the patience it
  /// returns false, and closing goes on in the background. A clean exit waits for that.
  /// A `reason` is for those streams, as in `Stream::close`.
  bool close(std::string_view reason = {}) noexcept;

 private:
  friend class GlobalStream;
  friend class TokenBatch;
  friend struct detail::StreamAccess;

  detail::ProducerCore* core_;
  detail::Unwinding unwinding_;
};

}  // namespace perdix
