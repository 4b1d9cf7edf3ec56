#include <perdix/device/runtime.hpp>

#include <algorithm>

#include "device/driver.hpp"
#include "kernels/arrays.hpp"
#include "kernels/gather.hpp"
#include "kernels/setup.hpp"

namespace perdix {
namespace {

using detail::Cell;
using detail::kCellBytes;
using detail::u32;
using detail::u64;

constexpr u32 kCopiers = 32;

// A launch copies all its parameters, so an everyday line gets a kernel with few.
constexpr u32 kSmallLayout = 1 << 10;

template <u32 Bytes>
struct Parcel {
  Cell cells[Bytes / kCellBytes];
};

__shared__ u32 launch_word;

/// Its frames have their placeholder's serial in place of the launch's number.
struct NumberedWarp : detail::WholeWarp {
  __device__ static u32 launch() { return launch_word; }
};

/// A record's `Data` (see write_records.hpp) that lies nowhere: each cell is gathered as it is stored.
struct Gathered {
  const Cell* layout;
  u32 offset;
  u32 end;

  PERDIX_INLINE u64 length() const { return end - offset; }
  PERDIX_INLINE Gathered after(u64 passed) const { return {layout, offset + static_cast<u32>(passed), end}; }
  PERDIX_INLINE Cell first_cell(u32 /*available*/) const { return kernels::record_cell(layout, offset / kCellBytes); }
};

/// The record is lane 0's, and the whole warp gathers it.
__device__ __forceinline__ bool store_single(const NumberedWarp& warp, const detail::Places& ring,
                                             const detail::FramePlan& plan, u32 body, const Gathered& data) {
  detail::store_jointly(warp, ring, body, plan.body_bytes,
                        [&](u32 at) { return data.after(at).first_cell(kCellBytes); });
  return true;
}

/// Not inlined, so that it is compiled once for both kernels.
__device__ __noinline__ void write_parcel(detail::WriterState writer, kernels::Turn turn, const Cell* layout,
                                          u32 record_bytes) {
  if (threadIdx.x == 0) launch_word = turn.serial != 0 ? turn.serial : detail::Warp::launch() & ~detail::kSerialBit;
  __syncwarp();
  if (record_bytes == 0) {
    detail::write_frame(NumberedWarp(), writer.device_route(), {writer.traits(detail::FrameKind::mark), 1, 0},
                        [](u32) {});
  } else {
    if (__any_sync(~0U, kernels::fails_check(layout, threadIdx.x, kCopiers))) writer.level = Level::error;
    detail::write_records(NumberedWarp(), writer.device_route(), writer.traits(detail::FrameKind::arrays), 1,
                          Gathered{layout, 0, record_bytes});
  }
  // It needs no fence: whoever sees it goes on to wait for the ring, whose head has moved before the commit's.
  if (threadIdx.x == 0 && turn.receipt != nullptr) *static_cast<volatile u64*>(turn.receipt) = turn.count;
}

template <u32 Bytes>
__global__ void __launch_bounds__(kCopiers)
    print_parcel(detail::WriterState writer, kernels::Turn turn, u32 record_bytes,
                 const __grid_constant__ Parcel<Bytes> layout) {
  write_parcel(writer, turn, layout.cells, record_bytes);
}

template <u32 Bytes>
void launch_with(detail::WriterState writer, kernels::Turn turn, std::span<const Cell> cells, u32 record_bytes,
                 CudaStreamView stream) {
  static auto* const kernel = [] {
    cudaKernel_t found = nullptr;
    detail::check(cudaGetKernel(&found, reinterpret_cast<const void*>(print_parcel<Bytes>)), "cudaGetKernel");
    return found;
  }();
  Parcel<Bytes> layout;  // No more of it is read than is copied.
  std::copy(cells.begin(), cells.end(), layout.cells);
  void* arguments[] = {&writer, &turn, &record_bytes, &layout};
  detail::driver::launch_block(kernel, kCopiers, stream.get(), arguments);
}

}  // namespace

void kernels::write_arrays(const Writer& out, std::span<const Cell> layout, u32 record_bytes, const Turn& turn,
                           CudaStreamView stream) {
  const detail::WriterState& writer = detail::WriterAccess::state(out);
  if (layout.size_bytes() <= kSmallLayout) return launch_with<kSmallLayout>(writer, turn, layout, record_bytes, stream);
  launch_with<kLargestLayout>(writer, turn, layout, record_bytes, stream);
}

void kernels::load_array_kernels() {
  load(print_parcel<kSmallLayout>);
  load(print_parcel<kLargestLayout>);
}

}  // namespace perdix
