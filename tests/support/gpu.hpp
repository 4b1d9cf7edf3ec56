#pragma once

#include <gtest/gtest.h>

#include <perdix/device/runtime.hpp>
#include <string>

namespace perdix::test {

/// Why no GPU can be used, or an empty string where one can.
inline std::string why_no_gpu() {
  try {
    current_device();
    return {};
  } catch (const CudaError& error) {
    return error.what();
  }
}

}  // namespace perdix::test

/// Skips the test, with the reason, on a machine that has no GPU. Works in a test's body and in `SetUp`.
#define PERDIX_REQUIRE_GPU() \
  if (::perdix::device_count() == 0) GTEST_SKIP() << "needs a GPU: " << ::perdix::test::why_no_gpu()
