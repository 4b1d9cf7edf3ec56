// All that the C API needs of CUDA.
#pragma once

#include <perdix/perdix.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <perdix/tokens.hpp>
#include <string>

#include "os/nvidia.hpp"

namespace perdix::capi {

/// Makes a GPU current until the end of the scope, and then puts back the thread's context, or its lack of one.
/// `cudaSetDevice` alone would create a context on GPU 0, which the program may never use.
class OnDevice {
 public:
  /// With PERDIX_CURRENT_DEVICE it does nothing where there is no GPU. Otherwise that throws.
  explicit OnDevice(int device);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();  // NOLINT(performance-trivially-destructible)

  /// PERDIX_CURRENT_DEVICE if there is no GPU.
  int device() const { return device_; }

 private:
  int device_;
  [[maybe_unused]] bool switched_ = false;
  [[maybe_unused]] void* previous_ = nullptr;
};

/// As StreamAccess's, on a GPU or with PERDIX_CURRENT_DEVICE. Gives the cause and the remedy if that fails, and throws
/// only for a number that none of the GPUs has.
std::optional<std::string> start_gpu(int device, detail::ProducerCore* producer);

/// Whether a writer that serves no kernel is worth a word. With no driver, it can only be meant for host threads.
inline bool can_have_kernels(int device) { return device != PERDIX_CURRENT_DEVICE || os::nvidia::version() != 0; }

/// Integers with a row for each of a batch's. Strides are in elements.
struct TokenMatrix {
  const void* data;
  int element_bytes;
  bool is_signed;
  std::int64_t row_stride;
  std::int64_t columns;
  std::int64_t column_stride;
};

/// As StreamAccess's.
void follow_graphs(const Stream& stream, CUstream_st* cuda_stream, const std::function<void()>& write);

void queue_tokens(TokenBatch& batch, const TokenMatrix& tokens, CUstream_st* cuda_stream);

}  // namespace perdix::capi
