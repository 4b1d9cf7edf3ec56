#include <perdix/device/launch.hpp>
#include <perdix/kernels.hpp>

#include <string>

#include "early_start.cuh"
#include "setup.hpp"
#include "tokens.hpp"

namespace perdix {
namespace {

using detail::TokenWriterState;
using detail::u32;
using detail::u64;

constexpr u32 kRowsInABlock = 32;

struct Ids {
  const void* data;
  int element_bytes;
  bool is_signed;
  std::int64_t row_stride;
  std::int64_t columns;
  std::int64_t column_stride;

  template <class Signed, class Unsigned>
  __device__ long long as(std::int64_t index) const {
    const Unsigned value = static_cast<const Unsigned*>(data)[index];
    return is_signed ? static_cast<long long>(static_cast<Signed>(value)) : static_cast<long long>(value);
  }

  __device__ long long at(std::int64_t row, std::int64_t column) const {
    const std::int64_t index = row * row_stride + column * column_stride;
    if (element_bytes == 8) return as<std::int64_t, std::uint64_t>(index);
    if (element_bytes == 4) return as<std::int32_t, std::uint32_t>(index);
    return element_bytes == 2 ? as<std::int16_t, std::uint16_t>(index) : as<std::int8_t, std::uint8_t>(index);
  }
};

__device__ void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

template <detail::Asking How>
__device__ __forceinline__ bool emit_column(const TokenWriterState& out, const detail::TokenRow& found,
                                            long long token) {
  const detail::WholeWarp warp;
  return warp.ballot(detail::write_tokens<How>(warp, out.route(), token >= 0 ? found : detail::TokenRow{},
                                               detail::to_token(token))) != 0;
}

/// A model's step leaves nothing of ours in the caches, so what counts is how many loads wait for each other, and how
/// far the code jumps. So this fetches what it can before it needs the tokens, and begins with a single attempt.
__global__ void __launch_bounds__(kRowsInABlock) emit_rows(TokenWriterState out, Ids ids) {
  const u32 row = blockIdx.x * kRowsInABlock + threadIdx.x;
  const detail::RingControl& control = *out.control;
  prefetch(&control.room);
  prefetch(&control.head);
  prefetch(&control.limit);
  prefetch(&control.gate);
  const detail::TokenRow found = out.row_for(row, 0);
  kernels::await_previous_kernel();  // No row is handed on within a graph, so `found` still holds.

  const auto token = [&](std::int64_t column) { return row < out.row_count ? ids.at(row, column) : -1; };
  const bool is_in = emit_column<detail::Asking::once>(out, found, token(0));
#pragma unroll 1
  for (std::int64_t column = is_in ? 1 : 0; __builtin_expect(column < ids.columns, 0); ++column) {
    emit_column<detail::Asking::patiently>(out, found, token(column));
  }
}

__global__ void replace_row(TokenWriterState out, u64 row, detail::TokenRow next) {
  detail::write_tokens(detail::LoneLane(), out.route(), out.rows[row], detail::kRowEnd);
  out.rows[row] = next;
}

template <class Id>
void emit_one_each(const TokenWriter& out, DeviceSpan<const Id> tokens, CudaStreamView stream) {
  const TokenWriterState& batch = detail::TokenWriterAccess::state(out);
  if (batch.control != nullptr && tokens.size() != batch.row_count) {
    throw Error("emit_tokens got " + std::to_string(tokens.size()) + " tokens for a batch of " +
                std::to_string(batch.row_count) + " rows");
  }
  kernels::emit_tokens(out, tokens.data(), sizeof(Id), true, 1, 1, 0, stream);
}

}  // namespace

void emit_tokens(const TokenWriter& out, DeviceSpan<const std::int32_t> tokens, CudaStreamView stream) {
  emit_one_each(out, tokens, stream);
}

void emit_tokens(const TokenWriter& out, DeviceSpan<const std::int64_t> tokens, CudaStreamView stream) {
  emit_one_each(out, tokens, stream);
}

void kernels::emit_tokens(const TokenWriter& out, const void* data, int element_bytes, bool is_signed,
                          std::int64_t row_stride, std::int64_t columns, std::int64_t column_stride,
                          CudaStreamView stream) {
  const TokenWriterState& batch = detail::TokenWriterAccess::state(out);
  // A writer with no ring on a GPU emits nothing; TokenBatch::writer has said why.
  if (batch.control == nullptr || columns == 0) return;
  const u32 blocks = (batch.row_count + kRowsInABlock - 1) / kRowsInABlock;
  start_early(reinterpret_cast<const void*>(emit_rows), stream);
  launch(emit_rows, {.grid = blocks, .block = kRowsInABlock, .stream = stream}, batch,
         Ids{data, element_bytes, is_signed, row_stride, columns, column_stride});
}

void kernels::hand_over(const TokenWriterState& batch, std::size_t row, detail::TokenRow next, CudaStreamView stream) {
  launch(replace_row, {.stream = stream}, batch, row, next);
}

void kernels::load_token_kernels() {
  load(emit_rows);
  load(replace_row);
}

}  // namespace perdix
