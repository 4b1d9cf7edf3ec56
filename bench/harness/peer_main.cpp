// The peer's side of the board. It never touches CUDA.
#include <unistd.h>

#include <cstdlib>

#include "bench/harness/board.hpp"
#include "bench/harness/feed.hpp"
#include "bench/harness/statistics.hpp"
#include "os/files.hpp"

namespace perdix::bench {
namespace {

template <class AwaitReply>
TripTimes time_trips(const TripPlan& plan, u32 trial, Flags& flags, AwaitReply await_reply) {
  const Rounds rounds = plan.of_trial(trial);
  std::vector<double> times;
  times.reserve(rounds.count());
  for (u32 round = rounds.first; round < rounds.end; ++round) {
    std::this_thread::sleep_for(plan.pause);
    const Seconds taken = time_of([&] {
      detail::store_relaxed(flags.raised, u64{round} + 1);
      await_reply(round);
    });
    // The first flag waits for the source to start, and the next few find its caches cold.
    if (round > rounds.first + rounds.count() / 20) times.push_back(taken.count());
  }
  return {percentile(times, 0.5), percentile(times, 0.99)};
}

void time_all_trips(Board& board, Feed& feed, Checker& checker) {
  const TripPlan plan = board.task.trips;
  for (u32 trial = 0; trial < plan.trials; ++trial) {
    if (plan.with_echoes) {
      board.echo_times.at(trial) = time_trips(plan, trial, board.echo_flags, [&](u32 round) {
        spin_until("an echo", [&] { return detail::load_relaxed(board.echo_flags.echoed) > round; });
      });
    }
    board.record_times.at(trial) = time_trips(plan, trial, board.record_flags, [&](u32 /*round*/) {
      if (!feed.next(checker)) throw Mismatch("a flag was never answered");
    });
  }
}

std::unique_ptr<Feed> open_feed(const Board& board) {
  if (board.task.through_daemon) return follow_stream(kStreamName);
  // A reader on a writer's heels takes each cache line from under it, which only latency can justify.
  const std::chrono::microseconds rest(board.task.trips.trials == 0 ? 20 : 0);
  return read_ring(os::Fd::copy_of(STDOUT_FILENO), board.ended, rest);
}

void do_task(Board& board) {
  Checker checker(board.task.writers, board.task.record_bytes);
  const std::unique_ptr<Feed> feed = open_feed(board);
  detail::store_release(board.ready, 1);

  time_all_trips(board, *feed, checker);
  while (feed->next(checker)) {
    if (checker.records() == detail::load_relaxed(board.goal)) {
      board.reached_at = Clock::now();
      detail::store_release(board.reached, checker.records());
    }
  }
  nap_until("the benchmark to end", [&] { return detail::load_acquire(board.ended) != 0; });
  checker.finish(board.ended - 1);
}

}  // namespace

int run_peer() {
  const os::Fd file = os::Fd::copy_of(STDIN_FILENO);
  if (os::file_size(file) != sizeof(Board)) throw Error(std::string(kPeerArgument) + " is for this program's own use");
  const os::Mapping mapping(file, sizeof(Board));
  Board& board = *reinterpret_cast<Board*>(mapping.data());
  try {
    do_task(board);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::string_view(error.what()).copy(board.failure.data(), board.failure.size() - 1);
    return EXIT_FAILURE;
  }
}

}  // namespace perdix::bench
