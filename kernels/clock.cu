#include <perdix/detail/warp.cuh>
#include <perdix/device/launch.hpp>

#include "setup.hpp"

namespace perdix::kernels {
namespace {

__global__ void store_clock(volatile detail::u64* word) { *word = detail::Warp::steady_time(); }

}  // namespace

void report_clock(detail::u64* word, CudaStreamView stream) { launch(store_clock, {.stream = stream}, word); }

}  // namespace perdix::kernels
