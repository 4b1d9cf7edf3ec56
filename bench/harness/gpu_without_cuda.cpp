#include "bench/harness/gpu.hpp"

namespace perdix::bench {

std::unique_ptr<Gpu> find_gpu(std::string& why_not) {
  why_not = "this program was built without CUDA";
  return nullptr;
}

}  // namespace perdix::bench
