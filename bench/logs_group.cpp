#include "groups.hpp"

namespace perdix::bench {

void measure_logs(Run&) {}
void add_logs_targets(const Report&, std::vector<Target>&) {}

}  // namespace perdix::bench
