// Programs that end their CUDA context in some way, which a test cannot do to its own.
#include <csignal>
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
  PERDIX_PRINTF(out, "%s\n", "before");
  perdix::test::spin_until(flag, seconds);
}

/// Takes a ticket and never commits it.
__device__ void make_hole(const Writer& out) {
  using namespace perdix::detail;
  reserve<Asking::urgently>(LoneLane(), WriterAccess::state(out).device_route(), {256});
}

__global__ void trap_in_mid_frame(Writer out) {
  out.write("before\n");
  make_hole(out);
  out.write("behind the hole\n");
  __threadfence_system();
  __trap();
}

/// Each warp prints its rounds, and counts in `committed` those that it knows to be in the ring. One leaves a hole,
/// prints behind it, and faults.
__global__ void print_until_a_fault(Writer out, volatile unsigned* committed, bool traps, unsigned* nowhere) {
  const unsigned warp = blockIdx.x;
  for (unsigned round = 0; round < 1000; ++round) {
    if (warp == 7 && round == 200) {
      make_hole(out);
      PERDIX_PRINTF(out, "%u %u\n", warp, round);
      __threadfence_system();
      if (traps) __trap();
      *nowhere = round;
    }
    if (!PERDIX_PRINTF(out, "%u %u\n", warp, round)) return;
    __threadfence_system();
    committed[warp] = round + 1;
  }
}

/// Does not return: it prints the counts, and waits to be killed with no further call to perdix.
void fault(const Stream& log, bool traps) {
  constexpr unsigned kWarps = 256;
  auto committed = perdix::MappedBuffer<unsigned>::zeros(kWarps);
  launch(print_until_a_fault, {.grid = kWarps}, log.writer(), committed.device_span().data(), traps, nullptr);
  if (cudaDeviceSynchronize() == cudaSuccess) std::_Exit(1);
  for (const unsigned count : committed.host()) std::printf("%u\n", count);
  std::puts("end");
  std::fflush(stdout);
  std::_Exit(std::getchar());
}

void spin(const Stream& log, unsigned seconds) {
  launch(write_and_spin, {}, log.writer(), perdix::DeviceBuffer<int>::zeros(1).release(), seconds);
}

__global__ void push_and_trap(perdix::QueueWriter<int> out) {
  out.push(7);
  __threadfence_system();
  __trap();
}

bool queue_outlives_a_trap() {
  std::vector<int> values;
  perdix::Queue<int> queue([&](std::span<const int> more, unsigned) { values.assign(more.begin(), more.end()); });
  launch(push_and_trap, {}, queue.writer());
  try {
    queue.flush();
  } catch (const perdix::CudaError&) {
    return values == std::vector{7};
  }
  return false;
}

__global__ void write_a_burst(Writer out) { out.write("burst\n"); }
__global__ void trap() { __trap(); }

/// The test has frozen the daemon, so closing gives up on the relay. Then the GPU fails with the backlog in its memory.
bool fault_behind_a_backlog() {
  Producer producer({.ring_bytes = 1 << 20, .patience = 500ms, .placement = perdix::Placement::device});
  Stream burst = producer.open("burst");
  const Stream log = producer.open("log");
  const Writer out = burst.writer();
  const auto take_turn = [](const char* mark) {
    std::puts(mark);
    std::fflush(stdout);
    std::getchar();
  };
  if (!producer.flush()) return false;
  take_turn("ready");
  launch(write_a_burst, {.grid = 4096, .block = 256}, out);
  burst.close();
  launch(trap, {});
  if (cudaDeviceSynchronize() == cudaSuccess) return false;
  take_turn("failed");
  return log.write("the host goes on\n") && producer.close();
}

/// Each thread counts itself in `done` after its calls. The last then traps, spins or ends, as `ending` says.
__global__ void flood(Writer out, unsigned* done, volatile unsigned* has_flooded, char ending, const int* never) {
  for (int round = 0; round < 10; ++round) out.write("a line of the flood\n");
  __threadfence();
  if (atomicAdd(done, 1) + 1 != gridDim.x * blockDim.x) return;
  *has_flooded = 1;
  __threadfence_system();
  if (ending == 't') __trap();
  if (ending == 's') perdix::test::spin_until(never, 5);
}

/// Drops most of 2,621,440 records. It is killed at once, with no call to perdix, unless the kernel has trapped.
bool drop_and_die(char ending) {
  Producer producer({.ring_bytes = 64 << 10, .overflow = perdix::Overflow::drop});
  const Stream log = producer.open("log");
  auto has_flooded = perdix::MappedBuffer<unsigned>::zeros(1);
  launch(flood, {.grid = 1024, .block = 256}, log.writer(), perdix::DeviceBuffer<unsigned>::zeros(1).release(),
         has_flooded.device_span().data(), ending, perdix::DeviceBuffer<int>::zeros(1).release());
  if (ending == 't') return cudaDeviceSynchronize() != cudaSuccess;
  const volatile unsigned& flag = has_flooded.host()[0];
  while (flag == 0 && cudaStreamQuery(nullptr) == cudaErrorNotReady) {
  }
  return std::raise(SIGKILL) == 0;
}

bool run(const std::string& scenario, perdix::Placement placement) {
  if (scenario == "backlog") return fault_behind_a_backlog();
  if (scenario.starts_with("drop-")) return drop_and_die(scenario[5]);
  if (scenario == "queue") return queue_outlives_a_trap();
  if (scenario == "global") {
    // Constructed before CUDA starts, and so destroyed after it has gone. Nothing waits for the kernel.
    static Producer producer({.placement = placement});
    static const Stream log = producer.open("log");
    spin(log, 0);
    return true;
  }
  Producer producer({.ring_bytes = 64 << 20, .placement = placement});
  const Stream log = producer.open("log");
  if (scenario == "trap") {
    launch(trap_in_mid_frame, {}, log.writer());
    const bool trapped = cudaDeviceSynchronize() != cudaSuccess;
    return producer.flush() && log.write("the host goes on\n") && trapped;
  }
  if (scenario == "trap-among-others" || scenario == "illegal-access") fault(log, scenario == "trap-among-others");
  spin(log, scenario == "reset" ? 0 : 5);
  perdix::synchronize_device();
  return scenario == "reset" && cudaDeviceReset() == cudaSuccess;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    using enum perdix::Placement;
    return argc == 3 && run(argv[1], std::string(argv[2]) == "device" ? device : mapped) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
