// What perdix's own parts can do with a stream or a batch. Since the writers of its kernels never reach the program,
// closing waits for those kernels alone.
#pragma once

#include <perdix/producer.hpp>
#include <perdix/tokens.hpp>

#include <functional>
#include <span>

#include "ring/control.hpp"

namespace perdix::producer {

class Replays;

inline constexpr const char* kBuiltWithoutCuda =
    "this perdix was built without CUDA; install its wheel, or build it where nvcc is found";

}  // namespace perdix::producer

namespace perdix::detail {

struct StreamAccess {
  /// For a stream that has been opened on the core itself.
  static Stream adopt(ProducerCore& core, const WriterState& state, std::string name) {
    return {core, state, std::move(name)};
  }

  /// Unlike `Stream::writer`, this does not start CUDA.
  static Writer host_writer(const Stream& stream) { return WriterAccess::make(stream.state_); }

  /// Writes to a stream from the host, and never closes it. It can outlive the stream, and then writes nothing.
  static Stream borrow(ProducerCore& core, const WriterState& state) {
    Stream borrowed = adopt(core, state, {});
    borrowed.core_ = nullptr;
    return borrowed;
  }

  /// As `Producer::open`, for a name in which nothing is left to fill in.
  static Stream open(Producer& producer, ring::Opening opening, bool echo);
  /// Null once a batch has taken the stream.
  static ProducerCore* core_of(const Stream& stream) { return stream.core_; }
  static ProducerCore* core_of(const Producer& producer) { return producer.core_; }
  static ProducerCore& core_of(TokenBatch& batch);
  /// These three are as BatchCore's.
  static std::function<void(std::size_t, std::int64_t)> expect_replays(TokenBatch& batch, producer::Replays& graph);
  static void await_replays(TokenBatch& batch);
  static void report_unreachable(TokenBatch& batch, const std::string& cause);
  /// Ends a row's stream as at an end token: this one, or with a negative `token` the one before.
  static void finish_row(TokenBatch& batch, std::size_t row, std::int64_t token);

  // The rest work in the current context, and exist only with CUDA.

  /// Readies the context for perdix's kernels, and with a producer for its ring. Throws with the cause and the remedy.
  static void start_gpu(ProducerCore* producer);
  /// Queues the kernel that writes a record of arrays, in its turn. False if it has gone into a graph.
  static bool launch(const Stream& stream, Level level, Role role, std::span<const Cell> layout, u32 record_bytes,
                     CUstream_st* cuda_stream);
  /// Calls `write`, whose records then follow what graphs that are queued on `cuda_stream` print to the stream.
  static void follow_graphs(const Stream& stream, CUstream_st* cuda_stream, const std::function<void()>& write);
  /// `queue` queues kernels on `cuda_stream`.
  static void launch(TokenBatch& batch, CUstream_st* cuda_stream, const std::function<void(const TokenWriter&)>& queue);
};

}  // namespace perdix::detail
