// Lets a kernel start beside the one before it, and wait only where it needs that one's results.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/device/runtime.hpp>

#include <type_traits>

#include "os/nvidia.hpp"

namespace perdix::kernels {

/// Returns once the kernel before has finished, which after an ordinary launch it has.
__device__ inline void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

/// Applies to the next launch on `stream`, which has to be of `kernel`. It must call the function above before
/// it touches memory, and before it ends. It does nothing unless a graph is being captured there, whose last node is a
/// kernel.
inline void start_early(const void* kernel, CudaStreamView stream) {
  if (os::nvidia::version() < 12030) return;  // Until then a graph's edges had no types.
#if CUDART_VERSION >= 13000
  const auto get_capture = cudaStreamGetCaptureInfo;
  const auto set_edges = cudaStreamUpdateCaptureDependencies;
#else
  const auto get_capture = cudaStreamGetCaptureInfo_v3;
  const auto set_edges = cudaStreamUpdateCaptureDependencies_v2;
#endif
  const detail::DeviceGuard guard(stream.device());
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  // The launch will name any fault of the stream.
  if (!detail::tolerate(get_capture(stream.get(), &status, nullptr, nullptr, &nodes, &edges, &count))) {
    return;
  }
  if (status != cudaStreamCaptureStatusActive || count != 1 || (edges != nullptr && edges->from_port != 0)) return;

  cudaGraphNode_t previous = nodes[0];
  cudaGraphNodeType type{};
  cudaFuncAttributes attributes{};
  detail::check(cudaGraphNodeGetType(previous, &type), "cudaGraphNodeGetType");
  detail::check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  // What was compiled for an older GPU does not wait, even where it runs on a newer one.
  if (type != cudaGraphNodeTypeKernel || attributes.ptxVersion < 90) return;

  const cudaGraphEdgeData edge{.from_port = cudaGraphKernelNodePortLaunchCompletion,
                               .type = cudaGraphDependencyTypeProgrammatic};
  detail::check(set_edges(stream.get(), &previous, &edge, 1, cudaStreamSetCaptureDependencies),
                "cudaStreamUpdateCaptureDependencies");
}

/// Launches such a kernel on the current GPU, and starts it early outside a graph too.
template <class... Parameters>
void launch_early(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, CudaStreamView stream,
                  const std::type_identity_t<Parameters>&... arguments) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  detail::check(cudaStreamIsCapturing(stream.get(), &capture), "cudaStreamIsCapturing");
  cudaFuncAttributes attributes{};
  if (capture == cudaStreamCaptureStatusNone) {
    detail::check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  } else {
    start_early(reinterpret_cast<const void*>(kernel), stream);
  }
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, threads, 0, stream.get(), &early, attributes.ptxVersion >= 90 ? 1U : 0U};
  detail::check(cudaLaunchKernelEx(&config, kernel, arguments...), "cudaLaunchKernelEx");
}

}  // namespace perdix::kernels
