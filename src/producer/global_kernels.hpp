// The GlobalStream's side on GPUs: the variables that each source file has there. See <perdix/global.hpp>.
#pragma once

#include <perdix/producer.hpp>

namespace perdix::producer {

class CudaContext;

/// Gives the kernels in the current context the stream's writer, also after each cudaDeviceReset. Returns that writer.
Writer serve_kernels(const Stream& stream);
/// For a context that has been reset, if the stream served it.
void serve_successor_of(const CudaContext& context);
/// The stream is about to go. Kernels keep its writer.
void stop_following_resets();
/// Once the stream has ended, so that later kernels note that they have none.
void withdraw_from_kernels() noexcept;

/// Says so, once in a process, if a kernel in this idle context has printed with no GlobalStream.
void report_unserved_kernels(void* context);
/// The same for each context that can be found and soon becomes idle.
void report_unserved_kernels_at_exit();

}  // namespace perdix::producer
