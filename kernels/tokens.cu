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

__device__ u32 frame_bytes(u32 tokens) {
  return tokens == 0
             ? 0
             : detail::round_up(detail::header_bytes(detail::kFromDevice) + (tokens * sizeof(detail::TokenRecord)),
                                detail::kBlockBytes);
}

/// A model's step leaves nothing of ours in the caches, so what counts is how many loads wait for each other, and how
/// far the code jumps. So this does all that it can before it needs the tokens, down to claiming room for the first.
__global__ void __launch_bounds__(kRowsInABlock) emit_rows(TokenWriterState out, Ids ids) {
  const detail::WholeWarp warp;
  const detail::Route route = out.route();
  const u32 row = blockIdx.x * kRowsInABlock + threadIdx.x;
  prefetch(&out.control->head);
  prefetch(&out.control->limit);
  const detail::TokenRow found = out.row_for(row, 0);
  // One block alone, or a large batch could hold all the room that the kernel before is waiting for.
  const u32 most = frame_bytes(detail::smaller(out.row_count, kRowsInABlock));
  const bool is_granted =
      row == 0 && detail::is_granted(detail::try_claim<detail::WholeWarp, detail::Asking::once>(route, {most}));
  const bool has_claim = warp.ballot(is_granted) != 0;
  kernels::await_previous_kernel();  // No row is handed on within a graph, so `found` still holds.

  const auto token_at = [&](std::int64_t column) { return row < out.row_count ? ids.at(row, column) : -1; };
  if (__builtin_expect(has_claim, 1)) {
    const long long token = token_at(0);
    const detail::TokenRow target = token >= 0 ? found : detail::TokenRow{};
    const u32 spare = most - frame_bytes(detail::count_bits(warp.ballot(target.stream != 0)));
    if (is_granted && spare != 0) detail::fetch_add(route.control().room, spare);
    detail::write_tokens<detail::Asking::claimed>(warp, route, target, detail::to_token(token));
  }
#pragma unroll 1
  for (std::int64_t column = has_claim ? 1 : 0; __builtin_expect(column < ids.columns, 0); ++column) {
    const long long token = token_at(column);
    detail::write_tokens(warp, route, token >= 0 ? found : detail::TokenRow{}, detail::to_token(token));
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
