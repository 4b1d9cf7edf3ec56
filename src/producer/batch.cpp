#include "producer/batch.hpp"

#include "producer/launching.hpp"
#include "tokens/detokenizer.hpp"

namespace perdix {
namespace detail {
namespace {

std::size_t checked_rows(std::size_t rows) {
  if (rows == 0 || rows > ring::kMaxLiveStreams) {
    throw Error("a batch has from 1 to " + std::to_string(ring::kMaxLiveStreams) + " rows, not " +
                std::to_string(rows));
  }
  return rows;
}

void await_all(const producer::Marks& marks) {
  if (!marks.empty()) producer::poll_until([&] { return producer::are_done(marks); });
}

}  // namespace

/// The rows as replays see them. A replay must not wait for the batch's mutex, whose holder can wait for the GPU.
/// As work, it is done once the replays that `close` was given are, and it then has no rows.
class BatchCore::ReplayedRows final : public producer::QueuedWork {
 public:
  ReplayedRows(ProducerCore& producer, std::vector<TokenRow> rows) : producer_(producer), rows_(std::move(rows)) {}

  void emit(std::size_t row, std::int64_t token) {
    const std::scoped_lock held(mutex_);
    if (row < rows_.size() && token >= 0) producer_.write_token(rows_[row], to_token(token));
  }

  void replace(std::size_t row, const TokenRow& next) {
    const std::scoped_lock held(mutex_);
    rows_[row] = next;
  }

  void close(producer::Marks replays) { last_replays_ = std::move(replays); }

  bool is_done() override {
    if (!producer::are_done(last_replays_)) return false;
    const std::scoped_lock held(mutex_);
    rows_.clear();
    return true;
  }

 private:
  ProducerCore& producer_;
  std::mutex mutex_;
  std::vector<TokenRow> rows_;
  producer::Marks last_replays_;
};

BatchCore::BatchCore(ProducerCore& producer, std::string_view vocabulary, std::size_t rows)
    : producer_(producer), vocabulary_(producer.add_vocabulary(vocabulary)), rows_(checked_rows(rows)) {}

void BatchCore::hand_over(std::size_t row, Stream* next, const Decoding& decoding, CUstream_st* cuda_stream) {
  producer_.require_ownership();
  if (row >= rows_.size()) {
    throw Error("a batch of " + std::to_string(rows_.size()) + " rows has no row " + std::to_string(row));
  }
  if (next != nullptr && next->core_ != &producer_) {
    throw Error(next->core_ == nullptr ? "the stream has been moved from" : "the stream is another producer's");
  }
  tokens::check(decoding);
  await_replays();
  if (next != nullptr) await_all(producer::mark_replays(producer_.replays_of(next->state_.stream)));

  const std::scoped_lock held(mutex_);
  if (is_closed_) throw Error("the batch has closed");
  const TokenRow replacement =
      next != nullptr ? TokenRow{&next->state_.host->slot, next->state_.stream, vocabulary_} : TokenRow{};
  producer_.hand_over({row, rows_[row].stream, replacement, decoding, device_ ? &*device_ : nullptr, cuda_stream});
  rows_[row] = replacement;
  if (replayed_rows_) replayed_rows_->replace(row, replacement);
  for (producer::Replays* const graph : replays_) producer_.expect_replays(replacement.stream, *graph);
  if (next == nullptr) return;
  next->core_ = nullptr;
  next->state_ = {};
}

ProducerCore::DeviceRows BatchCore::on_device(const producer::RingSource& source, ProducerCore::Handle handle) {
  if (producer_.is_disowned()) return {};
  const std::scoped_lock held(mutex_);
  if (!is_closed_) producer_.copy_rows(rows_, device_, source, handle);
  return device_.value_or(ProducerCore::DeviceRows{});
}

void BatchCore::report_unreachable(const std::string& cause) {
  if (producer_.is_disowned()) return;
  const std::scoped_lock held(mutex_);
  if (!device_) device_ = {.failure = cause};
  for (const TokenRow& row : rows_) producer_.report_unreachable(row.stream, cause);
}

std::function<void(std::size_t, std::int64_t)> BatchCore::expect_replays(producer::Replays& graph) {
  producer_.require_ownership();
  const std::scoped_lock held(mutex_);
  if (!replayed_rows_) replayed_rows_ = std::make_shared<ReplayedRows>(producer_, rows_);
  replays_.insert(&graph);
  for (const TokenRow& row : rows_) producer_.expect_replays(row.stream, graph);
  return [rows = replayed_rows_](std::size_t row, std::int64_t token) { rows->emit(row, token); };
}

void BatchCore::await_replays() {
  if (producer_.is_disowned()) return;
  std::unique_lock held(mutex_);
  const producer::Marks marks = producer::mark_replays(replays_);
  held.unlock();
  await_all(marks);
}

bool BatchCore::emit(std::size_t row, std::int64_t token) {
  // A forked child may have inherited the mutex held. The ring refuses it, and says why.
  if (producer_.is_disowned()) return producer_.write_token({}, 0);
  const std::scoped_lock held(mutex_);
  return row < rows_.size() && token >= 0 && producer_.write_token(rows_[row], to_token(token));
}

void BatchCore::finish(std::size_t row, std::int64_t token) {
  producer_.require_ownership();
  await_replays();
  const std::scoped_lock held(mutex_);
  if (row < rows_.size()) producer_.write_token(rows_[row], kEndToken | (token < 0 ? kNoToken : to_token(token)));
}

void BatchCore::close(std::string_view reason) {
  if (producer_.is_disowned()) return;
  const std::scoped_lock held(mutex_);
  if (std::exchange(is_closed_, true)) return;  // Or it would wait for the GPU again.
  std::vector<u32> streams;
  for (TokenRow& row : rows_) {
    if (row.stream != 0) streams.push_back(std::exchange(row, {}).stream);
  }
  producer::Marks marks;
  if (replayed_rows_ && !streams.empty()) {
    replayed_rows_->close(producer::mark_replays(replays_));
    marks.push_back({nullptr, replayed_rows_, false});
  }
  producer_.close_rows(streams, device_ ? &*device_ : nullptr, std::move(marks), reason);
}

}  // namespace detail

namespace {

detail::BatchCore& require(const std::unique_ptr<detail::BatchCore>& core) {
  if (!core) throw Error("the batch has been moved from");
  return *core;
}

}  // namespace

TokenBatch::TokenBatch(Producer& producer, const Vocabulary& vocabulary, std::size_t rows) {
  if (producer.core_ == nullptr) throw Error("cannot make a batch: the producer has been moved from");
  if (!vocabulary.table_) throw Error("cannot make a batch: the vocabulary has been moved from");
  core_ = std::make_unique<detail::BatchCore>(*producer.core_, *vocabulary.table_, rows);
}

TokenBatch::TokenBatch(TokenBatch&& other) noexcept : core_(std::move(other.core_)) {}

TokenBatch& TokenBatch::operator=(TokenBatch&& other) noexcept {
  if (this != &other) {
    close();
    core_ = std::move(other.core_);
  }
  return *this;
}

TokenBatch::~TokenBatch() { close(); }

void TokenBatch::assign(std::size_t row, Stream&& stream, const Decoding& decoding, CUstream_st* cuda_stream) {
  require(core_).hand_over(row, &stream, decoding, cuda_stream);
}

void TokenBatch::release(std::size_t row, CUstream_st* cuda_stream) {
  require(core_).hand_over(row, nullptr, {}, cuda_stream);
}

void detail::StreamAccess::finish_row(TokenBatch& batch, std::size_t row, std::int64_t token) {
  require(batch.core_).finish(row, token);
}

detail::ProducerCore& detail::StreamAccess::core_of(TokenBatch& batch) { return require(batch.core_).producer(); }

void detail::StreamAccess::report_unreachable(TokenBatch& batch, const std::string& cause) {
  require(batch.core_).report_unreachable(cause);
}

std::function<void(std::size_t, std::int64_t)> detail::StreamAccess::expect_replays(TokenBatch& batch,
                                                                                    producer::Replays& graph) {
  return require(batch.core_).expect_replays(graph);
}

void detail::StreamAccess::await_replays(TokenBatch& batch) { require(batch.core_).await_replays(); }

bool TokenBatch::emit(std::size_t row, std::int64_t token) noexcept { return core_ && core_->emit(row, token); }

void TokenBatch::close(std::string_view reason) noexcept {
  if (core_) core_->close(unwinding_.reason_for_closing(reason));
}

}  // namespace perdix
