#pragma once

#include <perdix/decoding.hpp>
#include <perdix/producer.hpp>
#include <perdix/token_writer.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace perdix {

/// A model's tokens and how they join into text. Copies share one table.
class Vocabulary {
 public:
  /// From a `tokenizer.json`, a `.tiktoken` file, or a model's folder that holds one. Throws, naming the cause, for
  /// one that cannot be read or whose decoder is not supported.
  static Vocabulary from_file(const std::string& path);
  /// From the contents of such a file.
  static Vocabulary from_text(std::string_view contents);

 private:
  friend class TokenBatch;
  explicit Vocabulary(std::string table);

  std::shared_ptr<const std::string> table_;
};

/// The rows of a batch that is being generated, each with a stream for its tokens. Several threads may use it at once.
class TokenBatch {
 public:
  /// No row has a stream yet.
  TokenBatch(Producer& producer, const Vocabulary& vocabulary, std::size_t rows);
  TokenBatch(TokenBatch&& other) noexcept;
  TokenBatch& operator=(TokenBatch&& other) noexcept;
  TokenBatch(const TokenBatch&) = delete;
  TokenBatch& operator=(const TokenBatch&) = delete;
  ~TokenBatch();

  /// Hands a row to one of the producer's streams, which is the batch's from then on, and ends the stream that the
  /// row had. Once there is a `writer()`, that takes effect in order on `cuda_stream`, and waits for nothing.
  /// If it throws, the caller keeps the stream.
  void assign(std::size_t row, Stream&& stream, const Decoding& decoding = {}, CUstream_st* cuda_stream = nullptr);
  /// The same, but leaves the row with no stream. Its tokens are then ignored.
  void release(std::size_t row, CUstream_st* cuda_stream = nullptr);

  /// A handle for kernels. The first call ties the batch to the current CUDA context, while that lasts.
  [[nodiscard]] TokenWriter writer();

  /// As `TokenWriter::emit`, from this thread and without touching CUDA.
  bool emit(std::size_t row, std::int64_t token) noexcept;

  /// Ends the rows' streams, as `Stream::close` does. The destructor calls it.
  void close(std::string_view reason = {}) noexcept;

 private:
  friend struct detail::StreamAccess;

  std::unique_ptr<detail::BatchCore> core_;
  detail::Unwinding unwinding_;
};

}  // namespace perdix
