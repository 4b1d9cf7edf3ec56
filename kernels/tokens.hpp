// The ready kernels for tokens, in their general form.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/token_writer.hpp>

#include <cstdint>

namespace perdix::kernels {

/// Emits `columns` tokens for each of the batch's rows, from an array of integers of 1, 2, 4 or 8 bytes. Strides count
/// elements.
void emit_tokens(const TokenWriter& out, const void* data, int element_bytes, bool is_signed, std::int64_t row_stride,
                 std::int64_t columns, std::int64_t column_stride, CudaStreamView stream);

/// Queues a kernel that ends the row's stream, if it has one, and then replaces the row.
void hand_over(const detail::TokenWriterState& batch, std::size_t row, detail::TokenRow next, CudaStreamView stream);

}  // namespace perdix::kernels
