#include <perdix/detail/warp.cuh>
#include <perdix/device/launch.hpp>

#include "kernels/setup.hpp"

namespace perdix::kernels {
namespace {

__global__ void store_clock(volatile detail::u64* word) { *word = detail::Warp::steady_time(); }

__global__ void let_time_pass(detail::u64 nanoseconds) {
  const detail::u64 start = detail::Warp::steady_time();
  while (detail::Warp::steady_time() - start < nanoseconds) {
  }
}

}  // namespace

void pause(detail::u64 nanoseconds, CudaStreamView stream) { launch(let_time_pass, {.stream = stream}, nanoseconds); }

void report_clock(detail::u64* word, CudaStreamView stream) { launch(store_clock, {.stream = stream}, word); }

}  // namespace perdix::kernels
