// One warp of 4,096 hangs. While it does, or after a kill, `perdix last step` says which.
#include <iostream>
#include <perdix/perdix.cuh>

static __global__ void step(perdix::Writer out) {
  const unsigned row = (blockIdx.x * blockDim.x) + threadIdx.x;
  PERDIX_DEBUG(out, "row %u begins\n", row);
  if (row / 32 == 139) {
    for (const long long start = clock64(); clock64() - start < 60'000'000'000;) __nanosleep(1000);  // Half a minute.
  }
  PERDIX_DEBUG(out, "row %u is done\n", row);
}

int main() try {
  perdix::Producer producer;
  const perdix::Stream log = producer.open("step");
  perdix::launch(step, {.grid = 512, .block = 256}, log.writer());
  perdix::synchronize_device();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
