// Prints where Hopper's kernels are particular about their registers. On any other GPU it only prints.
#include <perdix/global.hpp>

#ifndef PRINT
#define PRINT perdix_printf
#endif

/// The first warp group gives its registers to the other two. Each prints as whole warps, in parts, and from one lane.
extern "C" __global__ void __launch_bounds__(384, 1) roles(const char* name) {
  int is_hopper = 0;
  if (threadIdx.x < 128) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    is_hopper = 1;
#endif
    PRINT("loader %u\n", threadIdx.x);
    if (threadIdx.x % 8 == 0) PRINT("part %u\n", threadIdx.x);
    if (threadIdx.x == 0) PRINT("has roles %d\n", is_hopper);
  } else {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
#endif
    PRINT("%s %u\n", name, threadIdx.x);
  }
}

/// It prints while one product is still under way. It is only compiled.
extern "C" __global__ void __launch_bounds__(128)
    products([[maybe_unused]] unsigned long left, [[maybe_unused]] unsigned long right, [[maybe_unused]] int steps,
             float* out) {
  float sums[4]{};
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  for (int step = 0; step < steps; ++step) {
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "l"(left + step), "l"(right + step));
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
    asm volatile("wgmma.wait_group.sync.aligned 1;" : : : "memory");
    if (threadIdx.x == 0) PRINT("step %d\n", step);
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               :
               : "memory");
#endif
  out[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}

__device__ const char kName[] = "worker";

int main() {
  const perdix::GlobalStream stream("roles");
  void* name = nullptr;
  if (cudaGetSymbolAddress(&name, kName) != cudaSuccess) return 1;
  roles<<<1, 384>>>(static_cast<const char*>(name));
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
