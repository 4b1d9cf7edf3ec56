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

}  // namespace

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

  const std::scoped_lock held(mutex_);
  if (is_closed_) throw Error("the batch has closed");
  const TokenRow replacement =
      next != nullptr ? TokenRow{&next->state_.host->slot, next->state_.stream, vocabulary_} : TokenRow{};
  producer_.hand_over({row, rows_[row].stream, replacement, decoding, device_ ? &*device_ : nullptr, cuda_stream});
  rows_[row] = replacement;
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

bool BatchCore::emit(std::size_t row, std::int64_t token) {
  // A forked child may have inherited the mutex held. The ring refuses it, and says why.
  if (producer_.is_disowned()) return producer_.write_token({}, 0);
  const std::scoped_lock held(mutex_);
  return row < rows_.size() && token >= 0 && producer_.write_token(rows_[row], to_token(token));
}

void BatchCore::finish(std::size_t row, std::int64_t token) {
  producer_.require_ownership();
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
  producer_.close_rows(streams, device_ ? &*device_ : nullptr, reason);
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

bool TokenBatch::emit(std::size_t row, std::int64_t token) noexcept { return core_ && core_->emit(row, token); }

void TokenBatch::close(std::string_view reason) noexcept {
  if (core_) core_->close(unwinding_.reason_for_closing(reason));
}

}  // namespace perdix
