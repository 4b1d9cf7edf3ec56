#include "statistics/processor.hpp"

namespace perdix::statistics {

const Processor& Processor::gpu() { throw Error("an array is on a GPU, and this perdix was built without CUDA"); }

}  // namespace perdix::statistics
