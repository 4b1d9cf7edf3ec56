#include <perdix/device/launch.hpp>
#include <perdix/kernels.hpp>

#include "kernels/setup.hpp"

namespace perdix {
namespace {

using detail::u32;
using detail::u64;

constexpr u32 kWarpSize = 32;

/// One warp, since only tickets taken one after another keep the strings in order.
__global__ void write_packed(Writer out, DeviceSpan<const char> text, DeviceSpan<const std::uint64_t> offsets) {
  const detail::WriterState& writer = detail::WriterAccess::state(out);
  const detail::WholeWarp warp;
  const u64 strings = offsets.size() - 1;

  for (u64 first = 0; first < strings; first += kWarpSize) {
    const u64 index = first + threadIdx.x;
    const u64 begin = index < strings ? offsets[index] : 0;
    const u64 end = index < strings ? offsets[index + 1] : 0;
    const u32 invalid = warp.ballot(end < begin || end > text.size());
    const bool owns = index < strings && (invalid == 0 || threadIdx.x < detail::lowest_bit(invalid));

    detail::write_records(warp, writer.device_route(), writer.traits(), warp.ballot(owns),
                          detail::Bytes{text.data() + (owns ? begin : 0), owns ? end - begin : 0});
    if (invalid == 0) continue;
    if (threadIdx.x == 0) {
      out.with(Level::error)
          .write("\nperdix: write_strings stopped at an offset that falls or lies outside the text\n");
    }
    return;
  }
}

}  // namespace

void write_strings(const Writer& out, DeviceSpan<const char> text, DeviceSpan<const std::uint64_t> offsets,
                   CudaStreamView stream) {
  // As for any kernel, a writer with no ring on a GPU writes nothing; Stream::writer has said why.
  if (offsets.size() < 2 || !out.enabled() || detail::WriterAccess::state(out).slot == nullptr) return;
  launch(write_packed, {.block = kWarpSize, .stream = stream}, out, text, offsets);
}

void kernels::load_ready_kernels() {
  load(write_packed);
  load_array_kernels();
  load_token_kernels();
}

}  // namespace perdix
