// What becomes of queued kernels when the process exits.
#pragma once

namespace perdix::producer {

enum class Exit {
  clean,    // Kernels are waited for as long as they take.
  failing,  // They are waited for up to each producer's patience, and then given up.
  unknown,  // The same wait, but the decision is left to a later call.
};

/// Waits for every producer's kernels, and stores what they wrote. SIGINT gives them up, closes every producer, and is
/// then passed on. False if some kernels have not finished.
bool finish_kernels(Exit exit);

/// Has `exit` call `finish_kernels`, and then `afterwards` with its result. Only the first call counts. It has to come
/// after CUDA has started, since exit handlers run in reverse order and one of them shuts CUDA down.
void finish_kernels_at_exit(void (*afterwards)(bool have_finished));

}  // namespace perdix::producer
