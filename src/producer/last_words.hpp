// A container ends with its first process, and takes along a daemon that was started in it. So there a crash waits
// until the daemon has stored what the program wrote.
#pragma once

#include <perdix/detail/ring_layout.hpp>

namespace perdix::producer {

/// Does nothing unless this is a container's first process, or a child of that. The ring must stay mapped for good.
void keep_last_words_in(const detail::RingView& ring);

/// Waits until those rings are stored. A signal handler may call it.
void await_last_words();
/// The same for a shorter time, after an error has been written: nothing can be done about an `_exit` or a SIGKILL that
/// follows. It returns at once if errors have been waiting too much.
void await_storage_of_error();

}  // namespace perdix::producer
