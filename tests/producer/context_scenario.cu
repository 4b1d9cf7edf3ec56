// Programs that make, reset or capture in their CUDA contexts. usage: context-scenario SCENARIO SUBJECT
#include <cuda.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <perdix/detail/warp.cuh>
#include <perdix/global.hpp>
#include <perdix/perdix.cuh>
#include <string>
#include <thread>

#include "support/vocabulary.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name.
extern "C" cudaError_t __real_cudaDeviceReset();

namespace {

using perdix::Producer;
using perdix::Stream;
using perdix::detail::check;

/// The driver's functions are looked up, so that this links where there is no driver.
#define PERDIX_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* address = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &address, CUDA_VERSION, cudaEnableDefault), name);
  check(static_cast<cudaError_t>(reinterpret_cast<Function*>(address)(arguments...)), name);
}

void require(bool condition, const char* complaint) {
  if (!condition) throw perdix::Error(complaint);
}

/// Late enough that a close which does not wait for it misses its line.
__device__ void dawdle(unsigned milliseconds = 300) {
  const perdix::detail::u64 deadline = perdix::detail::Warp::steady_time() + (milliseconds * 1'000'000UL);
  while (perdix::detail::Warp::steady_time() < deadline) __nanosleep(1000);
}

__global__ void nothing() {}
__global__ void print_number(int number) { perdix_printf("%d\n", number); }
__global__ void write_number(perdix::Writer out, int number) { PERDIX_PRINTF(out, "%d\n", number); }
__global__ void emit_letter(perdix::TokenWriter out, int letter) { out.emit(0, letter); }

__global__ void print_late() {
  dawdle();
  perdix_printf("x");
}

__global__ void write_after(perdix::Writer out, unsigned milliseconds) {
  dawdle(milliseconds);
  out.write("x");
}

__global__ void emit_late(perdix::TokenWriter out) {
  dawdle();
  out.emit(0, 'x');
}

__global__ void push_late(perdix::QueueWriter<char> out) {
  dawdle();
  out.push('x');
}

/// Queues a kernel that gives "x" to the subject's stream, or for a queue to standard output. Returns what closes all.
std::function<void()> start(const std::string& subject, cudaStream_t cuda_stream) {
  if (subject == "global") {
    auto* log = new perdix::GlobalStream(subject);
    print_late<<<1, 1, 0, cuda_stream>>>();
    return [log] { delete log; };
  }
  if (subject == "queue") {
    auto* queue = new perdix::Queue<char>([](std::span<const char> values, unsigned) { std::putchar(values[0]); });
    push_late<<<1, 1, 0, cuda_stream>>>(queue->writer());
    return [queue] { delete queue; };
  }
  const auto producer = std::make_shared<Producer>(
      perdix::ProducerOptions{.placement = subject == "device" ? perdix::Placement::device : perdix::Placement::mapped,
                              .device_ring_bytes = 1 << 20});
  const auto log = std::make_shared<Stream>(producer->open(subject));
  if (subject == "batch") {
    const auto batch = std::make_shared<perdix::TokenBatch>(*producer, perdix::test::byte_vocabulary(), 1);
    batch->assign(0, std::move(*log));
    emit_late<<<1, 1, 0, cuda_stream>>>(batch->writer());
    return [=] {
      batch->close();
      require(producer->close(), "close failed");
    };
  }
  write_after<<<1, 1, 0, cuda_stream>>>(log->writer(), 300);
  return [=] {
    if (subject == "stream") log->close();
    if (subject == "flush") require(producer->flush(), "flush failed");
    require(producer->close(), "close failed");
  };
}

void in_another_thread(const std::function<void()>& work) {
  std::exception_ptr failure;
  std::thread([&] {
    try {
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
}

/// A blocking CUDA stream in the global mode, whose capture is the easiest to spoil.
void close_during_a_capture(const std::string& subject) {
  const perdix::CudaStream working;
  cudaStream_t captured = nullptr;
  check(cudaStreamCreate(&captured), "cudaStreamCreate");
  nothing<<<1, 1, 0, captured>>>();
  const std::function<void()> close = start(subject, working.get());
  check(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  nothing<<<1, 1, 0, captured>>>();
  in_another_thread(close);
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(captured, &graph), "cudaStreamEndCapture");
}

/// Far more closes than a context has modules in stock, first with its GPU idle at times and then with it never idle.
void close_often_during_a_capture() {
  const perdix::CudaStream working;
  const perdix::CudaStream busy;
  Producer producer;
  const Stream log = producer.open("log");
  nothing<<<1, 1, 0, busy.get()>>>();
  write_after<<<1, 1, 0, working.get()>>>(log.writer(), 0);
  const perdix::CudaStream captured;
  check(cudaStreamBeginCapture(captured.get(), cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  nothing<<<1, 1, 0, captured.get()>>>();
  const auto close_some = [&] {
    for (int round = 0; round < 30; ++round) {
      Stream each = producer.open("each");
      write_after<<<1, 1, 0, working.get()>>>(each.writer(), 2);
      each.close();
      require(cudaStreamQuery(working.get()) == cudaSuccess, "a close did not wait");
    }
  };
  in_another_thread([&] {
    check(cudaSetDevice(0), "cudaSetDevice");
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    check(cudaThreadExchangeStreamCaptureMode(&mode), "cudaThreadExchangeStreamCaptureMode");
    close_some();
    const std::jthread launcher([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        write_after<<<1, 1, 0, busy.get()>>>(perdix::Writer(), 20);
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
    });
    close_some();
  });
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(captured.get(), &graph), "cudaStreamEndCapture");
}

void require_no_primary_context() {
  unsigned flags = 0;
  int is_active = 0;
  PERDIX_DRIVER(cuDevicePrimaryCtxGetState, 0, &flags, &is_active);
  require(is_active == 0, "GPU 0 has a primary context");
}

CUcontext create_context() {
  CUcontext context = nullptr;
  PERDIX_DRIVER(cuInit, 0);
#if CUDA_VERSION >= 13000
  PERDIX_DRIVER(cuCtxCreate, &context, nullptr, 0, 0);
#else
  call_driver<decltype(cuCtxCreate_v4)>("cuCtxCreate", &context, nullptr, 0, 0);
#endif
  return context;
}

void close_in_a_created_context(const std::string& subject) {
  CUcontext context = create_context();
  in_another_thread(start(subject, nullptr));
  CUcontext current = nullptr;
  PERDIX_DRIVER(cuCtxGetCurrent, &current);
  require(current == context, "the thread's context has changed");
  require_no_primary_context();
}

/// One stream, and a kernel in each of three contexts, of which the second is destroyed before the third is made.
void share_among_contexts() {
  Producer producer;
  const Stream log = producer.open("log");
  write_number<<<1, 1>>>(log.writer(), 0);
  perdix::synchronize_device();
  for (int number = 1; number < 3; ++number) {
    CUcontext context = create_context();
    write_number<<<1, 1>>>(log.writer(), number);
    require(producer.flush(), "flush failed");
    PERDIX_DRIVER(cuCtxDestroy, context);
  }
  require(producer.close(), "close failed");
}

void close_after_a_reset(const std::string& subject) {
  const std::function<void()> close = start(subject, nullptr);
  check(cudaDeviceReset(), "cudaDeviceReset");
  close();
  // A GlobalStream has made the next context, to be ready for its kernels.
  if (subject != "global") require_no_primary_context();
}

/// perdix is not told of the first two kinds, and C programs that use libperdix.so have only those.
void reset(const std::string& subject) {
  if (subject == "driver") return PERDIX_DRIVER(cuDevicePrimaryCtxReset, 0);
  check(subject == "unwrapped" ? __real_cudaDeviceReset() : cudaDeviceReset(), "cudaDeviceReset");
}

/// Prints 0 to 3, with a reset before each but the first.
void write_across_resets(const std::string& subject) {
  constexpr int kRounds = 4;
  const auto repeat = [&](const std::function<void(int)>& launch) {
    for (int round = 0; round < kRounds; ++round) {
      if (round != 0) reset(subject);
      launch(round);
      check(cudaGetLastError(), "a launch");
    }
  };
  if (subject == "global") {
    const perdix::GlobalStream log(subject);
    return repeat([](int round) { print_number<<<1, 1>>>(round); });
  }
  Producer producer({.placement = subject == "device" ? perdix::Placement::device : perdix::Placement::mapped,
                     .device_ring_bytes = 1 << 20});
  Stream log = producer.open(subject);
  if (subject != "batch") return repeat([&](int round) { write_number<<<1, 1>>>(log.writer(), round); });
  perdix::TokenBatch batch(producer, perdix::test::byte_vocabulary(), 1);
  batch.assign(0, std::move(log));
  repeat([&](int round) {
    emit_letter<<<1, 1>>>(batch.writer(), '0' + round);
    emit_letter<<<1, 1>>>(batch.writer(), '\n');
  });
}

/// A kernel prints with no GlobalStream, at the time that `subject` names.
void print_unserved(const std::string& subject) {
  if (subject == "after") {
    const perdix::GlobalStream log(subject);
    print_number<<<1, 1>>>(1);
  }
  if (subject == "none") return;
  if (subject == "created") create_context();
  print_number<<<1, 64>>>(0);
  if (subject == "reset") check(cudaDeviceReset(), "cudaDeviceReset");
  if (subject == "before") {
    perdix::synchronize_device();
    const perdix::GlobalStream log(subject);
    print_number<<<1, 1>>>(1);
  }
}

void run(const std::string& scenario, const std::string& subject) {
  if (scenario == "capture") return close_during_a_capture(subject);
  if (scenario == "often") return close_often_during_a_capture();
  if (scenario == "created") return close_in_a_created_context(subject);
  if (scenario == "contexts") return share_among_contexts();
  if (scenario == "close-after-reset") return close_after_a_reset(subject);
  if (scenario == "resets") return write_across_resets(subject);
  require(scenario == "unserved", "no such scenario");
  print_unserved(subject);
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 3, "usage: context-scenario SCENARIO SUBJECT");
  run(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
