#include <perdix/error.hpp>

#include "gpu.hpp"

namespace demo {

constexpr const char* kNoCuda = "perdix was built without CUDA";

std::string find_gpu() { throw perdix::Error(kNoCuda); }

void write_from_kernel(const std::vector<Text>& /*texts*/, double /*seconds*/) { throw perdix::Error(kNoCuda); }

}  // namespace demo
