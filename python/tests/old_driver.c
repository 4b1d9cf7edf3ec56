// A libcuda.so.1 of CUDA 11.4, on which no build of perdix can start. It runs no kernel, and only copies.
//
// Its GPU's memory is the host's, at addresses with a bit added, so that reading one directly is a crash. The CUDA
// stream 99 is being captured.
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): NVIDIA's names.
long copied_bytes = 0;
long copies = 0;
long contexts = 0;

static int give(int* place, int value) {
  *place = value;
  return 0;
}

int cuDriverGetVersion(int* version) { return give(version, 11040); }
int cuDeviceGet(int* device, int ordinal) { return ordinal == 0 ? give(device, 0) : 101; }
int cuCtxGetDevice(int* device) { return contexts != 0 ? give(device, 0) : 201; }
int cuPointerGetAttribute(int* ordinal) { return give(ordinal, 0); }
int cuStreamIsCapturing(uintptr_t stream, int* status) { return give(status, stream == 99); }
int cuCtxPushCurrent_v2(void) { return ++contexts == 0; }
int cuCtxPopCurrent_v2(void) { return contexts-- == 0; }

int cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t bytes, uintptr_t stream) {
  if (contexts == 0 || stream == 99) return 1;
  memcpy(to, (const void*)(from ^ (1ULL << 62)), bytes);  // NOLINT(clang-analyzer-security.insecureAPI.*)
  copied_bytes += (long)bytes;
  ++copies;
  return 0;
}

int cuDevicePrimaryCtxRetain(void) { return 0; }
int cuDevicePrimaryCtxRelease_v2(void) { return 0; }
int cuThreadExchangeStreamCaptureMode(void) { return 0; }
int cuStreamSynchronize(void) { return 0; }
int cuEventCreate(void) { return 0; }
int cuEventRecord(void) { return 0; }
int cuEventQuery(void) { return 0; }
int cuEventDestroy_v2(void) { return 0; }
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
