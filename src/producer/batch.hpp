#pragma once

#include <perdix/tokens.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "producer/core.hpp"

namespace perdix::detail {

/// What stands behind a TokenBatch.
class BatchCore {
 public:
  BatchCore(ProducerCore& producer, std::string_view vocabulary, std::size_t rows);

  /// With no `next` the row is left empty.
  void hand_over(std::size_t row, Stream* next, const Decoding& decoding, CUstream_st* cuda_stream);
  /// Gives the rows a copy on a GPU, unless they have one. It emits nothing if they cannot have one.
  ProducerCore::DeviceRows on_device(const producer::RingSource& source, ProducerCore::Handle handle);
  /// For when no GPU can emit: the ends of the rows' streams say why, as do those of the streams that follow them.
  void report_unreachable(const std::string& cause);
  /// Gives the graph its `emit`, which can outlive the batch. Changes of rows and their ends follow its replays.
  std::function<void(std::size_t, std::int64_t)> expect_replays(producer::Replays& graph);
  /// For those that are queued now, as long as they take.
  void await_replays();
  bool emit(std::size_t row, std::int64_t token);
  void finish(std::size_t row, std::int64_t token);
  void close(std::string_view reason);
  ProducerCore& producer() { return producer_; }

 private:
  class ReplayedRows;

  ProducerCore& producer_;
  u32 vocabulary_;
  std::mutex mutex_;
  std::vector<TokenRow> rows_;  // With the host ring's slots.
  std::optional<ProducerCore::DeviceRows> device_;
  std::set<producer::Replays*> replays_;
  std::shared_ptr<ReplayedRows> replayed_rows_;
  bool is_closed_ = false;
};

}  // namespace perdix::detail
