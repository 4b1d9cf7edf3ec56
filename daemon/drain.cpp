#include "drain.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "log.hpp"
#include "os/process.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;
using Pass = Source::Pass;

namespace {

// A GPU cannot wake a thread, so its ring is polled: often while records are recent, and ever less after that.
constexpr os::Clock::duration kShortestPoll = 50us;
constexpr os::Clock::duration kLongestPoll = 8ms;
constexpr int kIdleTimePerPoll = 256;
constexpr u64 kFloodBytes = 1024;
constexpr os::Clock::duration kLongestRest = 2ms;
constexpr os::Clock::duration kReapInterval = 100ms;
constexpr unsigned long kTimerSlackNanoseconds = 5000;

/// Edge-triggered, so that the drain never has to read from a descriptor that a peer chose.
void watch(const os::Fd& epoll, const os::Fd& event) {
  epoll_event interest{.events = EPOLLIN | EPOLLET};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, event.get(), &interest) != 0) os::fail("cannot watch an eventfd");
}

}  // namespace

Drain::Drain(history::Store& store, const protocol::Instance& instance, Callbacks callbacks)
    : store_(store),
      instance_(instance),
      callbacks_(std::move(callbacks)),
      epoll_(os::Fd::checked(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance")) {
  watch(epoll_, task_event_);
  for (const auto& [producer, log] : store_.logs()) {
    if (!log.finished) entry_of(producer);
  }
  thread_ = os::background_thread("drain", [this] { run(); });
}

Drain::~Drain() {
  post([this] { stopping_ = true; });
  thread_.join();
}

void Drain::post(std::function<void()> task) {
  {
    const std::scoped_lock held(mutex_);
    tasks_.push_back(std::move(task));
  }
  os::raise_event(task_event_.get());
}

Drain::Entry& Drain::entry_of(u64 producer) {
  const auto found = entries_.find(producer);
  if (found != entries_.end()) return found->second;
  return entries_.emplace(producer, Entry{Source(store_, producer, failed_writes_)}).first->second;
}

template <class Work>
void Drain::rejecting_on_error(u64 producer, Entry& entry, Work work) {
  try {
    work();
  } catch (const Error& error) {
    entry.source.lose(std::string("perdixd cut its producer off: ") + error.what());
    callbacks_.stored();
    callbacks_.rejected(producer, error.what());
  }
}

void Drain::attach(u64 producer, os::Fd event, std::function<void()> then) {
  post([this, producer, event = std::make_shared<os::Fd>(std::move(event)), then = std::move(then)] {
    Entry& entry = entry_of(producer);
    ++entry.connections;
    reap();  // A producer that replaces one that was killed will want its names.
    rejecting_on_error(producer, entry, [&] {
      if (!entry.event) {
        watch(epoll_, *event);
        entry.event = std::move(*event);
      }
      then();
    });
  });
}

void Drain::offer(u64 producer, os::Fd ring) {
  post([this, producer, ring = std::make_shared<os::Fd>(std::move(ring))] {
    Entry& entry = entries_.at(producer);
    rejecting_on_error(producer, entry, [&] { entry.source.add(ring::Pages::adopt(*ring)); });
  });
}

void Drain::detach(u64 producer) {
  post([this, producer] {
    --entries_.at(producer).connections;
    reap();
  });
}

void Drain::settle(std::function<void()> then) {
  post([this, then = std::move(then)] {
    store_committed();
    then();
  });
}

Pass Drain::pass(u64 producer, Entry& entry) {
  Pass result = Pass::idle;
  rejecting_on_error(producer, entry, [&] { result = entry.source.pass(buffer_); });
  if (result != Pass::idle) callbacks_.stored();
  return result;
}

/// A terminal's flood comes in a trickle of small records, and a wake-up for each would take the cores from the job. So
/// its ring is left alone until it should be half full. An echo never waits, and nor does any other ring.
Pass Drain::pass_terminal(u64 producer, Entry& entry, os::Clock::time_point now) {
  if (now < entry.rests_until) return Pass::idle;
  const ring::RingSet& rings = entry.source.rings();
  const u64 start = rings.position();
  if (pass(producer, entry) == Pass::more) return Pass::more;
  if (const u64 end = rings.position(); end >= start + kFloodBytes) {
    const auto filling = std::min(now - std::exchange(entry.passed_at, now), kLongestRest);
    entry.rests_until =
        now + std::min<os::Clock::duration>(filling * (rings.capacity() / 2) / (end - start), kLongestRest);
  }
  return Pass::idle;
}

Pass Drain::pass_all() {
  Pass busiest = Pass::idle;
  const os::Clock::time_point now = os::Clock::now();
  for (auto& [producer, entry] : entries_) {
    busiest =
        std::max(busiest, entry.source.is_terminal() ? pass_terminal(producer, entry, now) : pass(producer, entry));
  }
  return busiest;
}

void Drain::store_committed() {
  // A flood never runs dry, but a ringful from now covers all that it has committed.
  std::map<u64, u64> goals;
  for (auto& [producer, entry] : entries_) {
    goals[producer] = entry.source.rings().position() + entry.source.rings().capacity();
  }
  while (!goals.empty()) {
    for (auto& [producer, entry] : entries_) {
      const bool more = pass(producer, entry) == Pass::more;
      const auto goal = goals.find(producer);
      if (goal != goals.end() && (!more || entry.source.rings().position() >= goal->second)) goals.erase(goal);
    }
  }
  reap();
}

void Drain::reap() {
  reaped_at_ = os::Clock::now();
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto current = next++;
    auto& [producer, entry] = *current;
    if (entry.connections != 0) continue;
    if (!entry.source.is_finished()) {
      const os::Path lock = instance_.producer_lock(producer);
      if (os::is_locked(lock)) continue;
      // Only so much can be left, even if something still has the pages and writes to them.
      ring::RingSet& rings = entry.source.rings();
      const u64 limit = rings.position() + 2 * rings.capacity();
      rings.abandon();
      while (pass(producer, entry) == Pass::more && rings.position() < limit) {
      }
      if (!entry.source.is_finished() && !entry.source.has_backlog()) {
        log::warn("producer " + streams::producer_text(producer) + " has vanished");
      }
      entry.source.lose("its producer vanished");
      callbacks_.stored();
      unlink(lock.c_str());
      unlink(instance_.job_socket(producer).c_str());
    }
    if (entry.source.has_backlog()) continue;
    // Closing the descriptor would not end the watch while the producer has the same eventfd open.
    if (entry.event) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, entry.event.get(), nullptr);
    entries_.erase(current);
  }
}

void Drain::sleep(os::Clock::duration idle) {
  os::Timeout timeout;
  const os::Clock::time_point now = os::Clock::now();
  for (auto& [producer, entry] : entries_) {
    if (now < entry.rests_until) {
      timeout = os::sooner(timeout, entry.rests_until - now);
    } else if (!entry.source.rings().prepare_to_sleep()) {
      return;
    } else if (entry.source.rings().has_device_ring()) {
      timeout = os::sooner(timeout, std::clamp(idle / kIdleTimePerPoll, kShortestPoll, kLongestPoll));
    } else if (entry.connections == 0 || entry.source.has_backlog()) {
      timeout = os::sooner(timeout, kReapInterval);
    }
  }
  if (os::wait_for(epoll_.get(), POLLIN, timeout)) {
    std::array<epoll_event, 64> events{};
    epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  }
}

bool Drain::run_tasks() {
  std::unique_lock held(mutex_);
  const std::vector<std::function<void()>> tasks = std::exchange(tasks_, {});
  held.unlock();
  for (const auto& task : tasks) task();
  return !tasks.empty();
}

void Drain::run() {
  prctl(PR_SET_TIMERSLACK, kTimerSlackNanoseconds);
  os::Clock::time_point active_at = os::Clock::now();
  while (!stopping_) {
    const bool had_tasks = run_tasks();
    const Pass result = pass_all();
    const os::Clock::time_point now = os::Clock::now();
    if (now - reaped_at_ >= kReapInterval) reap();
    if (result != Pass::idle || had_tasks) active_at = now;
    if (result == Pass::emptied) {
      // More is likely to follow. A nap gathers it into one write, and spares the writers a system call to wake us.
      std::this_thread::sleep_for(kShortestPoll);
    } else if (result == Pass::idle && !stopping_) {
      sleep(now - active_at);
    }
  }
  store_committed();
  for (auto& [producer, entry] : entries_) entry.source.seal();
}

}  // namespace perdix::daemon
