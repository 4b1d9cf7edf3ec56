// What becomes of queued kernels when the process exits.
#pragma once

#include <chrono>

namespace perdix::producer {

enum class Exit {
  clean,    // Kernels are waited for as long as they take.
  failing,  // They are waited for up to each producer's patience, and then given up.
  unknown,  // The same wait, but the decision is left to a later call.
  abrupt,   // Nothing is waited for but a container's last words.
};

/// Waits for every producer's kernels, and stores what they wrote. SIGINT gives them up, closes every producer, and is
/// then passed on. False if some kernels have not finished.
bool finish_kernels(Exit exit);

/// From now on an exit waits no longer than this for kernels, and then gives them up. It is for a program that does not
/// know of perdix, and can count on leaving a kernel behind.
void limit_wait_at_exit(std::chrono::milliseconds limit);

/// Has `exit` call `finish_kernels`, and then `afterwards` with its result. Only the first that is not null counts. The
/// first call has to come after CUDA has started, since exit handlers run in reverse order and one of them shuts CUDA
/// down.
void finish_kernels_at_exit(void (*afterwards)(bool have_finished));

}  // namespace perdix::producer
