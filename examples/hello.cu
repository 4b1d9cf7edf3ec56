#include <cmath>
#include <iostream>
#include <perdix/perdix.cuh>

static __global__ void check_rows(perdix::Writer out, perdix::DeviceSpan<const float> rows) {
  const float value = rows[threadIdx.x];
  if (!isfinite(value)) PERDIX_WARNING(out, "row %u is %f\n", threadIdx.x, value);
}

int main() try {
  perdix::Producer producer;
  const perdix::Stream stream = producer.open("hello");
  const auto rows = perdix::DeviceBuffer<float>::from_host(std::vector{1.0F, NAN, 3.0F, NAN});
  stream.write("checking 4 rows\n");
  perdix::launch(check_rows, {.block = rows.size()}, stream.writer(), rows);
  // The exit waits for the kernel. `perdix cat hello` shows what it wrote.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
