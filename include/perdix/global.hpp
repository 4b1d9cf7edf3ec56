// A stream that needs no handle, for moving existing code over: include this, make a GlobalStream in `main`, and
// rename `printf` to `perdix_printf`.
#pragma once

#include <perdix/printf.hpp>
#include <perdix/producer.hpp>

#include <cstdio>
#include <string_view>

/// `PERDIX_PRINTF` to the GlobalStream.
#define perdix_printf(...) PERDIX_PRINTF(::perdix::global_writer(), __VA_ARGS__)

namespace perdix {

/// Where `perdix_printf` writes while this lasts, from host threads and from kernels on the current GPU. Make it before
/// any of them runs. It has a Producer of its own, and there is one at a time: a second throws.
class GlobalStream {
 public:
  explicit GlobalStream(std::string_view name, const Labels& labels = {}, const ProducerOptions& options = {});
  GlobalStream(const GlobalStream&) = delete;
  GlobalStream& operator=(const GlobalStream&) = delete;
  ~GlobalStream();

  /// Serves kernels in the CUDA context that is current now, too.
  void add_current_device() const;
  /// As `Producer::flush`.
  bool flush() noexcept { return producer_.flush(); }
  /// As `Producer::close`. The destructor calls it.
  bool close(std::string_view reason = {}) noexcept;

 private:
  Producer producer_;
  Stream stream_;
};

namespace detail {

/// Where one source file's variables lie in the current context. Null if the file has no code for its GPU.
struct DeviceGlobals {
  WriterState* writer = nullptr;
  const unsigned* unserved = nullptr;
};
using FindGlobals = DeviceGlobals (*)();

/// A source file whose kernels may print, for as long as its code is loaded.
class GlobalUser {
 public:
  explicit GlobalUser(FindGlobals find_globals) noexcept;
  GlobalUser(const GlobalUser&) = delete;
  GlobalUser& operator=(const GlobalUser&) = delete;
  ~GlobalUser();  // NOLINT(performance-trivially-destructible)
};

Writer global_writer_on_host() noexcept;

#ifdef __CUDACC__
// Without relocatable device code each source file is a module of its own, and so needs its own variable.
static __constant__ WriterState global_writer_on_device{};
// Set by a kernel that prints with no GlobalStream. A call, even one never made, would cost every kernel a stack.
static __device__ unsigned global_unserved = 0;

static const GlobalUser kGlobalUser([]() -> DeviceGlobals {
  void* writer = nullptr;
  void* unserved = nullptr;
  if (cudaGetSymbolAddress(&writer, global_writer_on_device) != cudaSuccess ||
      cudaGetSymbolAddress(&unserved, global_unserved) != cudaSuccess) {
    cudaGetLastError();
    return {};
  }
  return {static_cast<WriterState*>(writer), static_cast<const unsigned*>(unserved)};
});
#endif

}  // namespace detail

/// The GlobalStream's writer, for the levelled forms. Where there is none it writes nothing, and perdix says so once.
[[maybe_unused]] static PERDIX_INLINE Writer global_writer() {
#ifdef __CUDA_ARCH__
  if (detail::global_writer_on_device.host == nullptr) detail::global_unserved = 1;
  return detail::WriterAccess::make(detail::global_writer_on_device);
#else
  return detail::global_writer_on_host();
#endif
}

}  // namespace perdix
