#include <perdix/device.hpp>

#include "bench/harness/gpu.hpp"
#include "bench/harness/kernels.hpp"
#include "bench/harness/lone_ring.hpp"
#include "bench/harness/waiting.hpp"

namespace perdix::bench {
namespace {

class MappedFlags {
 public:
  explicit MappedFlags(Flags& flags) : registration_(std::as_writable_bytes(std::span(&flags, 1))) {}

  Flags* on_device() const { return reinterpret_cast<Flags*>(registration_.device_span().data()); }

 private:
  HostRegistration registration_;
};

class CudaGpu final : public Gpu {
 public:
  CudaGpu() { detail::check(cudaGetDeviceProperties(&properties_, stream_.device()), "cudaGetDeviceProperties"); }

  const char* name() const override { return kKernel; }
  std::string model() const override { return properties_.name; }
  u32 writers() const override { return blocks() * kernels::kBlockThreads; }
  std::unique_ptr<BareRing> make_ring() const override { return std::make_unique<BareCudaRing>(kRingBytes); }

  void write(Writer out, u32 record_bytes, Rounds rounds) override {
    kernels::write({blocks()}, out, record_bytes, rounds, failed_.device_span().data(), stream_);
    await_kernel("a kernel's record was dropped");
  }

  void echo(Flags& flags, Rounds rounds) override {
    const MappedFlags mapped(flags);
    kernels::echo(watch(mapped, rounds), &mapped.on_device()->echoed, stream_);
    await_kernel("a kernel waited in vain for the reader's flag");
  }

  void answer(Flags& flags, Writer out, Rounds rounds) override {
    const MappedFlags mapped(flags);
    kernels::answer(watch(mapped, rounds), out, stream_);
    await_kernel("a kernel waited in vain for the reader");
  }

  std::vector<double> copy_rates(std::size_t bytes, u32 trials) override {
    auto from = DeviceBuffer<char>::uninitialized(bytes);
    auto to = MappedBuffer<char>::zeros(bytes);
    from.span().fill('x');
    from.span().copy_to_host(to.host());
    CudaTimer timer(stream_);
    std::vector<double> rates;
    while (rates.size() < trials) {
      timer.start();
      from.span().copy_to_host(to.host(), stream_);
      rates.push_back(static_cast<double>(bytes) / timer.stop().count());
    }
    return rates;
  }

  void print(Writer out, u32 lines) override {
    kernels::print(lines, out, failed_.device_span().data(), stream_);
    await_kernel("a kernel's line was dropped");
  }

  void print_with_cuda(u32 lines) override {
    // Each call takes 256 bytes of it, and what does not fit is lost. It cannot be set again.
    constexpr std::size_t kFifoBytes = std::size_t{kMaxPrintedLines} * 288;
    if (!std::exchange(has_fifo_, true)) {
      detail::check(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, kFifoBytes), "cudaDeviceSetLimit");
    }
    kernels::print_with_cuda(lines, stream_);
    stream_.synchronize();
  }

 private:
  u32 blocks() const { return properties_.multiProcessorCount; }

  /// With a shorter timeout than `await_kernel`, so that the kernel has ended by the time its flags are unmapped.
  kernels::Watch watch(const MappedFlags& flags, Rounds rounds) {
    return {&flags.on_device()->raised, rounds, kTimeoutNanoseconds / 2, failed_.device_span().data()};
  }

  /// Not `synchronize`, which has no deadline, and spins on what may be the other half of the reader's core.
  void await_kernel(const char* failure) {
    nap_until("a kernel to end", [&] {
      const cudaError_t status = cudaStreamQuery(stream_.get());
      if (status != cudaErrorNotReady) detail::check(status, "cudaStreamQuery");
      return status == cudaSuccess;
    });
    if (failed_.host().front() != 0) throw Error(failure);
  }

  CudaStream stream_;
  cudaDeviceProp properties_{};
  MappedBuffer<u32> failed_ = MappedBuffer<u32>::zeros(1);
  bool has_fifo_ = false;
};

}  // namespace

std::unique_ptr<Gpu> find_gpu(std::string& why_not) {
  try {
    current_device();
  } catch (const CudaError& error) {
    why_not = error.what();
    return nullptr;
  }
  return std::make_unique<CudaGpu>();
}

}  // namespace perdix::bench
