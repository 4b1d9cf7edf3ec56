// What the machine can do without perdix. Each is measured once in a run, by the first group that is compared with it.
#pragma once

#include "bench/harness/run.hpp"

namespace perdix::bench {

void measure_copy_engine(Run& run);
void measure_memcpy(Run& run);
void measure_plain_write(Run& run);

}  // namespace perdix::bench
