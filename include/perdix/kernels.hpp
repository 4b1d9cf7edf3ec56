// Ready kernels, which host code can queue without compiling any CUDA itself.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/device/span.hpp>
#include <perdix/writer.hpp>

#include <cstdint>

namespace perdix {

/// Queues a kernel that writes each string of a packed batch as a record, in order. String `i` is
/// `text[offsets[i]]` up to `text[offsets[i + 1]]`, so there is one offset more than there are strings.
///
/// Offsets that fall or lie outside `text` end the batch there, with a record at `Level::error` that says so.
void write_strings(const Writer& out, DeviceSpan<const char> text, DeviceSpan<const std::uint64_t> offsets,
                   CudaStreamView stream = {});

}  // namespace perdix
