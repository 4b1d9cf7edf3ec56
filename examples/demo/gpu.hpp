#pragma once

#include <string>
#include <vector>

#include "lines.hpp"

namespace demo {

/// The name of the GPU that will run the kernel. Throws a perdix::Error that says why if there is none.
std::string find_gpu();

/// Uploads the texts, and returns once one kernel has written them all.
void write_from_kernel(const std::vector<Text>& texts, double seconds);

}  // namespace demo
