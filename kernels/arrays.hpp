// The ready kernel that prints arrays.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/writer.hpp>

#include <span>

namespace perdix::kernels {

/// Queues a kernel that writes the record that `layout` describes (see kernels/gather.hpp). The layout travels in the
/// kernel's parameters, and this throws if it does not fit there.
void write_arrays(const Writer& out, std::span<const detail::Cell> layout, detail::u32 record_bytes,
                  CudaStreamView stream);

}  // namespace perdix::kernels
