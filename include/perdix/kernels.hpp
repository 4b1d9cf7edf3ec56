// Ready kernels, which host code can queue without compiling any CUDA itself.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/device/span.hpp>
#include <perdix/token_writer.hpp>
#include <perdix/writer.hpp>

#include <cstdint>

namespace perdix {

/// Queues a kernel that writes each string of a packed batch as a record, in order. String `i` is
/// `text[offsets[i]]` up to `text[offsets[i + 1]]`, so there is one offset more than there are strings.
///
/// Offsets that fall or lie outside `text` end the batch there, with a record at `Level::error` that says so.
void write_strings(const Writer& out, DeviceSpan<const char> text, DeviceSpan<const std::uint64_t> offsets,
                   CudaStreamView stream = {});

/// Queues a kernel that emits `tokens[i]` for row `i`, as `TokenWriter::emit` does. It neither waits nor allocates,
/// and can be captured in a CUDA graph. Throws unless there is one for each of the batch's rows.
void emit_tokens(const TokenWriter& out, DeviceSpan<const std::int32_t> tokens, CudaStreamView stream = {});
void emit_tokens(const TokenWriter& out, DeviceSpan<const std::int64_t> tokens, CudaStreamView stream = {});

}  // namespace perdix
