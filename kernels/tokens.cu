#include <perdix/device/launch.hpp>
#include <perdix/kernels.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <string>

#include "kernels/early_start.cuh"
#include "kernels/setup.hpp"
#include "kernels/tokens.hpp"

namespace perdix {
namespace {

using detail::TokenWriterState;
using detail::u32;
using detail::u64;

constexpr u32 kRowsInABlock = 32;

struct Ids {
  const void* data;
  std::int64_t row_stride;
  std::int64_t columns;
  std::int64_t column_stride;
};

__device__ void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

/// A model's step leaves nothing of ours in the caches, not even this code. What counts is therefore how many loads
/// wait for each other, and how short and straight the usual way is.
template <class Id>
__global__ void __launch_bounds__(kRowsInABlock) emit_rows(TokenWriterState out, Ids ids) {
  const detail::WholeWarp warp;
  const u32 row = blockIdx.x * kRowsInABlock + threadIdx.x;
  static_assert(offsetof(detail::RingControl, defined) <= kRowsInABlock * sizeof(detail::Cell));
  prefetch(reinterpret_cast<const detail::Cell*>(out.control) + threadIdx.x);  // All the ring's counters.
  prefetch(ids.data);
  const detail::TokenRow found = out.row_for(row, 0);
  kernels::await_previous_kernel();  // No row is handed on within a graph, so `found` still holds.

  const auto token_at = [&](std::int64_t column) {
    if (row >= out.row_count) return -1LL;
    return static_cast<long long>(static_cast<const Id*>(ids.data)[row * ids.row_stride + column * ids.column_stride]);
  };
  const auto row_for = [&](long long token) { return token >= 0 ? found : detail::TokenRow{}; };
  const long long first = token_at(0);
  const bool is_in =
      detail::write_tokens<detail::Asking::once>(warp, out.route(), row_for(first), detail::to_token(first));
#pragma unroll 1
  for (std::int64_t column = warp.ballot(is_in) != 0 ? 1 : 0; __builtin_expect(column < ids.columns, 0); ++column) {
    const long long token = token_at(column);
    detail::write_tokens(warp, out.route(), row_for(token), detail::to_token(token));
  }
}

/// For ids of 1, 2, 4 and 8 bytes: unsigned, and then signed.
constexpr std::array kEmitters{emit_rows<std::uint8_t>,  emit_rows<std::uint16_t>, emit_rows<std::uint32_t>,
                               emit_rows<std::uint64_t>, emit_rows<std::int8_t>,   emit_rows<std::int16_t>,
                               emit_rows<std::int32_t>,  emit_rows<std::int64_t>};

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
  const auto kernel = kEmitters.at(std::countr_zero(static_cast<u32>(element_bytes)) + (is_signed ? 4 : 0));
  start_early(reinterpret_cast<const void*>(kernel), stream);
  launch(kernel, {.grid = blocks, .block = kRowsInABlock, .stream = stream}, batch,
         Ids{data, row_stride, columns, column_stride});
}

void kernels::hand_over(const TokenWriterState& batch, std::size_t row, detail::TokenRow next, CudaStreamView stream) {
  launch(replace_row, {.stream = stream}, batch, row, next);
}

void kernels::load_token_kernels() {
  for (const auto kernel : kEmitters) load(kernel);
  load(replace_row);
}

}  // namespace perdix
