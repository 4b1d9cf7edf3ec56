#include "groups.hpp"

namespace perdix::bench {

void measure_logging(Run&) {}
void add_writing_targets(const Report&, std::vector<Target>&) {}

}  // namespace perdix::bench
