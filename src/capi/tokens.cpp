// Vocabularies and batches.
#include <limits>
#include <mutex>
#include <optional>
#include <perdix/tokens.hpp>

#include "capi/array.hpp"
#include "capi/boundary.hpp"
#include "capi/gpu.hpp"
#include "capi/host_copies.hpp"
#include "producer/launching.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct perdix_vocabulary {
  perdix::Vocabulary vocabulary;
};

// NOLINTEND(readability-identifier-naming)

namespace perdix::capi {
namespace {

Decoding decoding_from(const perdix_decoding& theirs) {
  const std::span end_tokens = given(theirs.end_tokens, theirs.end_token_count, "end_tokens");
  return {.end_tokens = {end_tokens.begin(), end_tokens.end()},
          .stop = given_strings(theirs.stop, theirs.stop_count, "stop"),
          .skip_special = theirs.keep_special == 0};
}

TokenBatch& tied_to(const OnDevice& gpu, perdix_batch& batch) {
  const std::scoped_lock held(batch.mutex);
  if (batch.device && batch.device != gpu.device()) {
    throw Error("this batch serves GPU " + std::to_string(*batch.device) + ", not GPU " + std::to_string(gpu.device()));
  }
  batch.device = gpu.device();
  return batch.batch;
}

/// The default CUDA stream is that of the current GPU, so the batch's has to be current for a change of its rows.
template <class Change>
void change_rows(perdix_batch& batch, Change change) {
  std::optional<OnDevice> gpu;
  if (const std::scoped_lock held(batch.mutex); batch.device) gpu.emplace(*batch.device);
  change(batch.batch);
}

TokenMatrix matrix_from(const producer::Array& array, std::size_t rows) {
  const bool integers = array.code == PERDIX_TYPE_INT || array.code == PERDIX_TYPE_UINT;
  if (!integers || (array.bits != 8 && array.bits != 16 && array.bits != 32 && array.bits != 64)) {
    throw Error("tokens must be integers of 8 to 64 bits");
  }
  const std::size_t dimensions = array.shape.size();
  if (dimensions > 2 || (dimensions == 0 ? 1 : static_cast<std::size_t>(array.shape[0])) != rows) {
    std::string shape;
    for (const std::int64_t extent : array.shape) shape += (shape.empty() ? "" : ", ") + std::to_string(extent);
    const std::string count = std::to_string(rows);
    throw Error("this batch takes tokens of the shape (" + count + ") or (" + count + ", n), not (" + shape + ")");
  }
  const std::int64_t columns = dimensions == 2 ? array.shape[1] : 1;
  return {.data = array.data,
          .element_bytes = array.bits / 8,
          .is_signed = array.code == PERDIX_TYPE_INT,
          .row_stride = array.strides.empty() ? columns : array.strides[0],
          .columns = columns,
          .column_stride = array.strides.size() == 2 ? array.strides[1] : 1};
}

std::int64_t token_at(const TokenMatrix& tokens, std::int64_t row, std::int64_t column) {
  const std::int64_t index = row * tokens.row_stride + column * tokens.column_stride;
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(tokens.data) + index * tokens.element_bytes, tokens.element_bytes);
  if (tokens.is_signed && bits >> (8 * tokens.element_bytes - 1) != 0) return -1;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(bits, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace

void emit_tokens(perdix_batch& batch, const producer::Array& given_tokens) {
  if (matrix_from(given_tokens, batch.rows).columns == 0) return;
  HostCopies copies(&detail::StreamAccess::core_of(batch.batch), {&given_tokens, 1});
  const producer::Array tokens = copies.whole(given_tokens);
  const TokenMatrix matrix = matrix_from(tokens, batch.rows);
  if (tokens.is_on_gpu()) {
    const OnDevice gpu(tokens.device);
    queue_tokens(tied_to(gpu, batch), matrix, tokens.cuda_stream);
    return;
  }
  std::function<void(std::size_t, std::int64_t)> emit = [&](auto row, auto token) { batch.batch.emit(row, token); };
  if (copies.graph() != nullptr) {
    emit = detail::StreamAccess::expect_replays(batch.batch, *copies.graph());
  } else {
    detail::StreamAccess::await_replays(batch.batch);
  }
  copies.run([matrix, rows = batch.rows, emit] {
    for (std::int64_t column = 0; column < matrix.columns; ++column) {
      for (std::size_t row = 0; row < rows; ++row) emit(row, token_at(matrix, static_cast<std::int64_t>(row), column));
    }
  });
}

extern "C" {

perdix_status perdix_vocabulary_from_file(const char* path, perdix_vocabulary** vocabulary) {
  return guarded([&] {
    perdix_vocabulary*& made = place_for(vocabulary, "vocabulary");
    made = new perdix_vocabulary{Vocabulary::from_file(given(path, "path"))};
  });
}

perdix_status perdix_vocabulary_from_text(const char* text, size_t length, perdix_vocabulary** vocabulary) {
  return guarded([&] {
    perdix_vocabulary*& made = place_for(vocabulary, "vocabulary");
    made = new perdix_vocabulary{Vocabulary::from_text(given_text(text, length, "text"))};
  });
}

void perdix_vocabulary_free(perdix_vocabulary* vocabulary) { delete vocabulary; }

perdix_status perdix_batch_create(perdix_producer* producer, const perdix_vocabulary* vocabulary, size_t rows,
                                  perdix_batch** batch) {
  return guarded([&] {
    perdix_batch*& made = place_for(batch, "batch");
    made = new perdix_batch{{given(producer, "producer")->producer, given(vocabulary, "vocabulary")->vocabulary, rows},
                            rows};
  });
}

perdix_status perdix_batch_assign(perdix_batch* batch, size_t row, perdix_stream* stream,
                                  const perdix_decoding* decoding, void* cuda_stream) {
  return guarded([&] {
    change_rows(*given(batch, "batch"), [&](TokenBatch& rows) {
      rows.assign(row, std::move(given(stream, "stream")->stream),
                  decoding_from(read_growing(decoding, "perdix_decoding")), static_cast<CUstream_st*>(cuda_stream));
    });
  });
}

perdix_status perdix_batch_release(perdix_batch* batch, size_t row, void* cuda_stream) {
  return guarded([&] {
    change_rows(*given(batch, "batch"),
                [&](TokenBatch& rows) { rows.release(row, static_cast<CUstream_st*>(cuda_stream)); });
  });
}

perdix_status perdix_batch_emit(perdix_batch* batch, const perdix_array* tokens, void* cuda_stream) {
  return guarded([&] { emit_tokens(*given(batch, "batch"), checked_array(*given(tokens, "tokens"), cuda_stream)); });
}

perdix_status perdix_batch_writer(perdix_batch* batch, int device, void* writer, size_t capacity, size_t* size) {
  return guarded([&] {
    *given(size, "size") = sizeof(TokenWriter);
    detail::ProducerCore& core = detail::StreamAccess::core_of(given(batch, "batch")->batch);
    TokenWriter made;
    if (const std::optional<std::string> failure = start_gpu(device, &core); !failure) {
      const OnDevice gpu(device);
      made = tied_to(gpu, *batch).writer();
    } else if (can_have_kernels(device)) {
      detail::StreamAccess::report_unreachable(batch->batch, *failure);
    }
    give(&made, sizeof made, writer, capacity, "writer");
  });
}

void perdix_batch_close(perdix_batch* batch) { perdix_batch_close_with_reason(batch, nullptr); }

void perdix_batch_close_with_reason(perdix_batch* batch, const char* reason) {
  if (batch != nullptr) batch->batch.close(or_empty(reason));
}

void perdix_batch_free(perdix_batch* batch) { delete batch; }

}  // extern "C"
}  // namespace perdix::capi
