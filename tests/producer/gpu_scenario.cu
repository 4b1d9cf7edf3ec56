// Programs that end their CUDA context in some way, which a test cannot do to its own.
#include <cstdio>
#include <perdix/perdix.cuh>
#include <string>

#include "support/spin.cuh"

namespace {

using namespace std::chrono_literals;
using perdix::launch;
using perdix::Producer;
using perdix::Stream;
using perdix::Writer;

__global__ void write_and_spin(Writer out, const int* flag, unsigned seconds) {
  out.write("before\n");
  perdix::test::spin_until(flag, seconds);
}

__global__ void trap_in_mid_frame(Writer out) {
  out.write("before\n");
  perdix::detail::try_ticket(perdix::detail::WriterAccess::state(out).device_route(), 256, 256);
  out.write("behind the hole\n");
  __threadfence_system();
  __trap();
}

void spin(const Stream& log, unsigned seconds) {
  launch(write_and_spin, {}, log.writer(), perdix::DeviceBuffer<int>::zeros(1).release(), seconds);
}

bool run(const std::string& scenario) {
  if (scenario == "global") {
    // Constructed before CUDA starts, and so destroyed after it has gone. Nothing waits for the kernel.
    static Producer producer;
    static const Stream log = producer.open("log");
    spin(log, 0);
    return true;
  }
  Producer producer({.patience = scenario == "abandon" ? 500ms : 10s});
  const Stream log = producer.open("log");
  if (scenario == "trap") {
    launch(trap_in_mid_frame, {}, log.writer());
    const bool trapped = cudaDeviceSynchronize() != cudaSuccess;
    return producer.flush() && log.write("the host goes on\n") && trapped;
  }
  spin(log, scenario == "reset" ? 0 : 5);
  if (scenario == "abandon") return !producer.close();
  perdix::synchronize_device();
  return scenario == "reset" && cudaDeviceReset() == cudaSuccess;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return argc == 2 && run(argv[1]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
