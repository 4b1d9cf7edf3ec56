#include "bench/harness/peer.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace perdix::bench {
namespace {

os::Fd make_board_file() {
  os::Fd file = os::Fd::checked(memfd_create("perdix-bench", MFD_CLOEXEC), "cannot create shared memory");
  if (ftruncate(file.get(), sizeof(Board)) != 0) os::fail("cannot size shared memory");
  return file;
}

}  // namespace

Peer::Peer(const os::Path& program, const Task& task, BareRing* ring)
    : file_(make_board_file()), mapping_(file_, sizeof(Board)), process_(prepare(program, task, ring)) {
  nap_until("the reader to start", [&] {
    throw_if_failed();
    return detail::load_acquire(board().ready) != 0;
  });
}

os::Command Peer::prepare(const os::Path& program, const Task& task, BareRing* ring) const {
  board().task = task;
  return {.arguments = {program, std::string(kPeerArgument)},
          .input = file_.get(),
          .output = ring != nullptr ? ring->file().get() : -1,
          .errors = STDERR_FILENO};
}

void Peer::throw_if_failed() {
  if (!process_.has_ended()) return;
  if (board().failure.front() != '\0') throw Error(std::string("the reader failed: ") + board().failure.data());
  process_.await_success();
}

template <class Work>
void Peer::watching(Work work) {
  try {
    work();
  } catch (const Error&) {
    throw_if_failed();
    throw;
  }
}

Seconds Peer::time_delivery(Source& source, Writer out, Rounds rounds) {
  const u64 goal = u64{rounds.end} * board().task.writers;
  detail::store_release(board().goal, goal);
  const Clock::time_point start = Clock::now();
  watching([&] { source.write(out, board().task.record_bytes, rounds); });
  nap_until("the reader to get the last record", [&] {
    throw_if_failed();
    return detail::load_acquire(board().reached) == goal;
  });
  return board().reached_at - start;
}

void Peer::reply_to_flags(Source& source, Writer out) {
  const TripPlan plan = board().task.trips;
  watching([&] {
    for (u32 trial = 0; trial < plan.trials; ++trial) {
      if (plan.with_echoes) source.echo(board().echo_flags, plan.of_trial(trial));
      source.answer(board().record_flags, out, plan.of_trial(trial));
    }
  });
}

void Peer::finish(u32 rounds) {
  detail::store_release(board().ended, u64{rounds} + 1);
  nap_until("the reader to finish", [&] { return process_.has_ended(); });
  throw_if_failed();
}

}  // namespace perdix::bench
