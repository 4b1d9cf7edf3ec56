// A container ends with its first process, and takes along a daemon that was started in it. So there a crash waits
// until the daemon has stored what the program wrote.
#pragma once

#include <perdix/detail/ring_layout.hpp>

namespace perdix::producer {

/// Does nothing unless this is a container's first process, or a child of that. The ring must stay mapped for good.
void keep_last_words_in(const detail::RingView& ring);

}  // namespace perdix::producer
