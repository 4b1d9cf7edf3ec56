// These groups have nothing to measure without a GPU.
#include "bench/groups/groups.hpp"

namespace perdix::bench {

void measure_queue(Run& /*run*/) {}
void measure_placement(Run& /*run*/) {}
void measure_product(Run& /*run*/) {}
void measure_streaming(Run& /*run*/) {}
void measure_silence(Run& /*run*/) {}

}  // namespace perdix::bench
