// An object file of its own, since it links only with --wrap=cudaDeviceReset.
#include "producer/device_reset.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage): the linker's
// names.
extern "C" cudaError_t __real_cudaDeviceReset();

extern "C" cudaError_t __wrap_cudaDeviceReset() {
  const auto around = perdix::producer::around_device_reset.load();
  return around != nullptr ? around(__real_cudaDeviceReset) : __real_cudaDeviceReset();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
