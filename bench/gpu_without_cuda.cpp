#include "gpu.hpp"
#include "groups.hpp"

namespace perdix::bench {

std::unique_ptr<Gpu> find_gpu(std::string& why_not) {
  why_not = "this program was built without CUDA";
  return nullptr;
}

// These groups have nothing to measure without one.
void measure_queue(Run& /*run*/) {}
void measure_placement(Run& /*run*/) {}
void measure_product(Run& /*run*/) {}
void measure_streaming(Run& /*run*/) {}
void measure_silence(Run& /*run*/) {}

}  // namespace perdix::bench
