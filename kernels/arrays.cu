#include <perdix/device/launch.hpp>

#include <algorithm>
#include <string>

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

// A launch copies all its parameters, so an everyday line gets a kernel with few. None may have 32 KiB.
constexpr u32 kSmallParcel = 1 << 10;
constexpr u32 kLargeParcel = 31 << 10;

template <u32 Bytes>
struct Parcel {
  Cell cells[Bytes / kCellBytes];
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
__device__ __forceinline__ bool store_single(const detail::WholeWarp& warp, const detail::Places& ring,
                                             const detail::FramePlan& plan, u32 body, const Gathered& data) {
  detail::store_jointly(warp, ring, body, plan.body_bytes,
                        [&](u32 at) { return data.after(at).first_cell(kCellBytes); });
  return true;
}

/// Not inlined, so that it is compiled once for both kernels.
__device__ __noinline__ void write_parcel(detail::WriterState writer, const Cell* layout, u32 record_bytes) {
  detail::write_records(detail::WholeWarp(), writer.device_route(), writer.traits(detail::FrameKind::arrays), 1,
                        Gathered{layout, 0, record_bytes});
}

template <u32 Bytes>
__global__ void __launch_bounds__(kCopiers)
    print_parcel(detail::WriterState writer, u32 record_bytes, const __grid_constant__ Parcel<Bytes> layout) {
  write_parcel(writer, layout.cells, record_bytes);
}

template <u32 Bytes>
void launch_with(const detail::WriterState& writer, std::span<const Cell> cells, u32 record_bytes,
                 CudaStreamView stream) {
  Parcel<Bytes> layout{};
  std::copy(cells.begin(), cells.end(), layout.cells);
  launch(print_parcel<Bytes>, {.block = kCopiers, .stream = stream}, writer, record_bytes, layout);
}

}  // namespace

void kernels::write_arrays(const Writer& out, std::span<const Cell> layout, u32 record_bytes, CudaStreamView stream) {
  if (layout.size_bytes() > kLargeParcel) {
    throw Error("beside arrays on a GPU, the template, the shapes and the host's arrays may take " +
                std::to_string(kLargeParcel) + " bytes, and these take " + std::to_string(layout.size_bytes()) +
                "; print the host's arrays on their own");
  }
  // As for any kernel, a writer with no ring on a GPU writes nothing; Stream::writer has said why.
  const detail::WriterState& writer = detail::WriterAccess::state(out);
  if (!out.enabled() || writer.slot == nullptr) return;
  if (layout.size_bytes() <= kSmallParcel) return launch_with<kSmallParcel>(writer, layout, record_bytes, stream);
  launch_with<kLargeParcel>(writer, layout, record_bytes, stream);
}

void kernels::load_array_kernels() {
  load(print_parcel<kSmallParcel>);
  load(print_parcel<kLargeParcel>);
}

}  // namespace perdix
