#pragma once

#include <perdix/device.hpp>

#include "device/failure.hpp"
#include "support/gpu.hpp"

namespace perdix::test {

class GpuTest : public testing::Test {
 protected:
  void SetUp() override { PERDIX_REQUIRE_GPU(); }
  void TearDown() override {
    if (!IsSkipped()) {
      EXPECT_EQ(cudaGetLastError(), cudaSuccess) << "an error was left for a later call to find";
    }
  }

  /// Another GPU than 0 where there is one, so that tests between GPUs never skip.
  static int last_device() { return device_count() - 1; }

  template <typename Make>
  static auto on_last_device(Make make) {
    const detail::DeviceGuard guard(last_device());
    return make();
  }
};

}  // namespace perdix::test
