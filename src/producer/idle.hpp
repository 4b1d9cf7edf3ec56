// For the workers of a pool, which SIGTERM ends once their work is done.
#pragma once

namespace perdix::producer {

/// While the process is idle, SIGTERM first closes its producers as a failing exit would, but with no reason. At other
/// times it kills at once. A program that handles or ignores SIGTERM is left alone.
/// Once that closing has begun this never returns, so that no new work is cut short in a stream that has ended well.
void set_idle(bool is_idle);

/// For a process whose own handler takes its parent's SIGTERM for a success. Such a signal now closes the producers in
/// the same way, and exits with status 0. Any other goes to that handler.
void close_at_parents_sigterm();

/// Never returns once SIGTERM has begun to close the producers. The program would be dead by then, so it must not live
/// to see its calls fail. The caller holds none of a producer's locks.
void halt_if_terminated() noexcept;

}  // namespace perdix::producer
