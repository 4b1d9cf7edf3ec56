#include "daemon/drain/drain.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "daemon/common/descriptors.hpp"
#include "daemon/common/log.hpp"
#include "ring/polling.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;
using Pass = Source::Pass;

namespace {

constexpr u64 kFloodBytes = 1024;
constexpr u64 kNanosecondsAfterKill = 10'000'000'000;
constexpr os::Clock::duration kLongestRest = 2ms;
constexpr os::Clock::duration kReapInterval = 100ms;
constexpr os::Clock::duration kTimeToReturn = 2s;

/// Edge-triggered, so that the drain never has to read from a descriptor that a peer chose.
void watch(const os::Fd& epoll, const os::Fd& event, void* entry) {
  epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.ptr = entry}};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, event.get(), &interest) != 0) os::fail("cannot watch an eventfd");
}

}  // namespace

Drain::Drain(history::Store& store, const protocol::Instance& instance, Claim& claim, Callbacks callbacks)
    : store_(store),
      instance_(instance),
      claim_(claim),
      callbacks_(std::move(callbacks)),
      epoll_(os::Fd::checked(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance")) {
  watch(epoll_, task_event_, nullptr);
  for (const auto& [producer, log] : store_.logs()) {
    if (!log.finished && !log.is_imported) entry_of(producer);
  }
  for (const u64 producer : instance_.producers_with_locks()) {
    const os::Path lock = instance_.producer_lock(producer);
    if (entries_.contains(producer) || instance_.runtime().is_locked(lock)) continue;
    if (store_.logs().contains(producer)) {
      instance_.runtime().remove(lock);
    } else {
      entry_of(producer);
    }
  }
  returning_ = unconnected_;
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

void Drain::call(const std::function<void()>& task) {
  // Only a failure's text changes threads. ThreadSanitizer cannot see how an exception is shared.
  const auto done = std::make_shared<std::promise<std::optional<std::string>>>();
  std::future<std::optional<std::string>> result = done->get_future();
  post([this, &task, done] {
    std::optional<std::string> failure;
    try {
      task();
    } catch (const std::exception& error) {
      failure = error.what();
    }
    callbacks_.stored();
    done->set_value(std::move(failure));
  });
  if (const std::optional<std::string> failure = result.get()) throw Error(*failure);
}

Drain::Entry& Drain::entry_of(u64 producer) {
  const auto found = entries_.find(producer);
  if (found != entries_.end()) return found->second;
  unconnected_.insert(producer);
  const auto is_killed = [this](const detail::RingHeader& host_ring) { return is_in_killed_job(host_ring); };
  return entries_.try_emplace(producer, store_, producer, failed_writes_, is_killed).first->second;
}

/// The job's own end may be stored before or after those of its programs.
bool Drain::is_in_killed_job(const detail::RingHeader& host_ring) {
  return std::ranges::any_of(host_ring.ancestors, [this](u32 ancestor) {
    const auto log = store_.logs().lower_bound(detail::join(0, ancestor));
    if (ancestor == 0 || log == store_.logs().end() || log->first >> 32 != ancestor) return false;
    if (log->second.streams.empty()) return false;
    // A program that has outlived the kill fails for reasons of its own.
    if (const history::StreamState& stream = log->second.streams.begin()->second; stream.ending() != nullptr)
      return stream.ending()->killed && os::wall_time() < stream.updated + kNanosecondsAfterKill;
    const auto job = entries_.find(log->first);
    if (job == entries_.end() || !job->second.source.rings().has_host_ring()) return false;
    return detail::load_acquire_shared(job->second.source.rings().host().pages().view().header().kills_job) != 0;
  });
}

void Drain::wake(Entry& entry) {
  if (!std::exchange(entry.is_awake, true)) awake_.push_back(&entry);
}

template <class Work>
void Drain::rejecting_on_error(Entry& entry, Work work) {
  try {
    work();
  } catch (const Error& error) {
    entry.source.lose(std::string("perdixd cut its producer off: ") + error.what());
    entry.gauges.clear();
    callbacks_.stored();
    callbacks_.rejected(entry.producer, error.what());
  }
}

void Drain::attach(u64 producer, os::Fd event, std::function<void()> then) {
  post([this, producer, event = std::make_shared<os::Fd>(std::move(event)), then = std::move(then)] {
    Entry& entry = entry_of(producer);
    ++entry.connections;
    unconnected_.erase(producer);
    wake(entry);
    wants_reaping_ = true;  // A producer that replaces one that was killed will want its names.
    rejecting_on_error(entry, [&] {
      if (!entry.event) {
        watch(epoll_, *event, &entry);
        entry.event = std::move(*event);
      }
      then();
    });
  });
}

void Drain::offer(u64 producer, os::Fd ring) {
  // Here, so that what waits in the ring shows even if the thread is stuck.
  std::shared_ptr<RingGauges::Gauge> gauge;
  try {
    gauge = std::make_shared<RingGauges::Gauge>(gauges_, ring);
  } catch (const Error&) {
    gauge.reset();  // The task meets the same fault, and cuts the producer off.
  }
  post([this, producer, gauge = std::move(gauge), ring = std::make_shared<os::Fd>(std::move(ring))] {
    Entry& entry = entries_.at(producer);
    wake(entry);
    returning_.erase(producer);
    rejecting_on_error(entry, [&] {
      entry.source.add(ring::Pages::adopt(*ring));
      if (gauge) entry.gauges.try_emplace(gauge->index(), gauge);
    });
  });
}

void Drain::offer_pipe(u64 producer, u32 stream, os::Fd pipe) {
  post([this, producer, stream, pipe = std::make_shared<os::Fd>(std::move(pipe))] {
    entries_.at(producer).source.add_pipe(stream, std::move(*pipe));
  });
}

void Drain::detach(u64 producer) {
  post([this, producer] {
    Entry& entry = entries_.at(producer);
    if (--entry.connections == 0) unconnected_.insert(producer);
    wake(entry);
    wants_reaping_ = true;
  });
}

void Drain::prepare_to_stop() {
  post([this] { ignores_missing_locks_ = true; });
}

void Drain::import(std::shared_ptr<const Importer::Load> load, std::function<void(const std::string&)> then) {
  post([this, load = std::move(load), then = std::move(then)] {
    std::string failure;
    try {
      importer_.store(load->parcel);
    } catch (const Error& error) {
      failure = error.what();
      ++failed_writes_;
    }
    callbacks_.stored();
    then(failure);
  });
}

void Drain::settle(std::function<void()> then) {
  post([this, then = std::move(then)] {
    settling_.push_back(then);
    // A holder commits a key's echo a moment before it raises its event.
    for (auto& [producer, entry] : entries_) {
      if (entry.source.is_terminal()) wake(entry);
    }
  });
}

Pass Drain::pass(Entry& entry) {
  stall_clock_.step();
  claim_.confirm();
  entry.is_starved = entry.source.needs_segment() && !has_spare_descriptor(epoll_);
  if (entry.is_starved) {
    note_shortage("cannot open a segment");
    entry.rests_until = os::Clock::now() + kReapInterval;
    return Pass::idle;
  }
  const auto measure = [&entry] {
    for (const auto& [index, gauge] : entry.gauges) gauge->before_release(entry.source.is_terminal());
  };
  Pass result = Pass::idle;
  rejecting_on_error(entry, [&] { result = entry.source.pass(buffer_, read_ahead_, measure); });
  if (result != Pass::idle) callbacks_.stored();
  return result;
}

/// A terminal's flood comes in a trickle of small records, and a wake-up for each would take the cores from the job. So
/// its ring is left alone until it should be half full. An echo never waits, and nor does any other ring.
Pass Drain::pass_terminal(Entry& entry, os::Clock::time_point now) {
  if (now < entry.rests_until) return Pass::idle;
  const ring::RingSet& rings = entry.source.rings();
  const u64 start = rings.position();
  if (pass(entry) == Pass::more) return Pass::more;
  if (const u64 end = rings.position(); end >= start + kFloodBytes) {
    const auto filling = std::min(now - std::exchange(entry.passed_at, now), kLongestRest);
    entry.rests_until =
        now + std::min<os::Clock::duration>(filling * (rings.capacity() / 2) / (end - start), kLongestRest);
  }
  return Pass::idle;
}

Pass Drain::pass_awake() {
  Pass busiest = Pass::idle;
  const os::Clock::time_point now = os::Clock::now();
  for (Entry* entry : awake_) {
    busiest = std::max(busiest, entry->source.is_terminal() ? pass_terminal(*entry, now) : pass(*entry));
  }
  return busiest;
}

void Drain::store_committed() {
  // One load for each sleeping ring, since a writer may have been held up between its commit and its event.
  for (auto& [producer, entry] : entries_) {
    if (!entry.is_awake && !entry.source.rings().prepare_to_sleep()) wake(entry);
  }
  // A flood never runs dry, but a ringful from now covers all that it has committed.
  std::map<const Entry*, u64> goals;
  for (Entry* entry : awake_) goals[entry] = entry->source.rings().position() + entry->source.rings().capacity();
  while (!goals.empty()) {
    for (Entry* entry : awake_) {
      const bool more = pass(*entry) == Pass::more;
      const auto goal = goals.find(entry);
      if (goal != goals.end() && (!more || entry->source.rings().position() >= goal->second)) goals.erase(goal);
    }
    take_wake_ups();
  }
  reap();
}

bool Drain::finalize_dead_producer(Entry& entry) {
  if (!entry.source.is_finished()) {
    const os::Path lock = instance_.producer_lock(entry.producer);
    const os::RuntimeFolder& runtime = instance_.runtime();
    // A cleaner that is still at work can take the file after its producer has looked for it.
    const bool is_expected = ignores_missing_locks_ || returning_.contains(entry.producer);
    // In this order, since the producer may make the file between the two.
    if (is_expected && !runtime.has(lock)) return false;
    if (runtime.is_locked(lock)) return false;
    // Only so much can be left, even if something still has the pages and writes to them.
    ring::RingSet& rings = entry.source.rings();
    const u64 limit = rings.position() + 2 * rings.capacity();
    rings.abandon();
    while (pass(entry) == Pass::more && rings.position() < limit) {
    }
    if (entry.is_starved) return false;
    rejecting_on_error(entry, [&] {
      entry.source.take_pipes();
      entry.source.take_ledger();
    });
    if (!entry.source.is_finished() && !entry.source.has_backlog()) {
      log::warn("producer " + streams::producer_text(entry.producer) + " has vanished");
    }
    if (rings.has_host_ring()) {
      entry.source.lose("its producer vanished");
    } else {
      // One that closes takes its file along before it lets go of it.
      if (runtime.has(lock)) entry.source.stand_in_for_unseen_streams();
      entry.source.lose("its producer vanished while no perdixd had its ring; its last records may be missing");
    }
    entry.gauges.clear();
    callbacks_.stored();
    runtime.remove(lock);
    runtime.remove(instance_.job_socket(entry.producer));
  }
  returning_.erase(entry.producer);
  return !entry.source.has_backlog();
}

void Drain::reap() {
  reaped_at_ = os::Clock::now();
  std::erase_if(unconnected_, [this](u64 producer) {
    Entry& entry = entries_.at(producer);
    if (!finalize_dead_producer(entry)) return false;
    // Closing the descriptor would not end the watch while the producer has the same eventfd open.
    if (entry.event) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, entry.event.get(), nullptr);
    if (entry.is_awake) std::erase(awake_, &entry);
    entries_.erase(producer);
    return true;
  });
}

os::Timeout Drain::prepare_to_sleep(os::Clock::duration idle) {
  os::Timeout timeout = unconnected_.empty() && settling_.empty() ? os::Timeout() : kReapInterval;
  if (!entries_.empty() || !claim_.is_on_own_disk()) timeout = os::sooner(timeout, claim_.until_beat());
  const os::Clock::time_point now = os::Clock::now();
  std::erase_if(awake_, [&](Entry* entry) {
    if (now < entry->rests_until) {
      timeout = os::sooner(timeout, entry->rests_until - now);
    } else if (!entry->source.rings().prepare_to_sleep()) {
      timeout = 0ns;
    } else if (entry->source.rings().has_device_ring()) {
      timeout = os::sooner(timeout, ring::poll_interval(idle));
    } else if (entry->source.has_backlog() || entry->source.awaits_kernels()) {
      timeout = os::sooner(timeout, kReapInterval);
    } else {
      entry->is_awake = false;
    }
    return !entry->is_awake;
  });
  return timeout;
}

void Drain::take_wake_ups() {
  events_.resize(entries_.size() + 1);
  const int count = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), 0);
  for (int i = 0; i < count; ++i) {
    if (void* entry = events_[i].data.ptr) wake(*static_cast<Entry*>(entry));
  }
}

bool Drain::run_tasks() {
  std::unique_lock held(mutex_);
  const std::vector<std::function<void()>> tasks = std::exchange(tasks_, {});
  held.unlock();
  for (const auto& task : tasks) {
    stall_clock_.step();
    claim_.confirm();
    task();
  }
  if (std::exchange(wants_reaping_, false)) reap();
  if (!returning_.empty() && !settling_.empty()) reap();
  if (!returning_.empty() && os::Clock::now() < started_at_ + kTimeToReturn) return !tasks.empty();
  returning_.clear();
  if (!settling_.empty()) store_committed();
  for (const auto& then : std::exchange(settling_, {})) then();
  return !tasks.empty();
}

void Drain::run() {
  prctl(PR_SET_TIMERSLACK, ring::kPollingSlackNanoseconds);
  os::Clock::time_point active_at = os::Clock::now();
  os::Clock::time_point sorted_at = active_at;
  while (!stopping_) {
    claim_.confirm();
    const bool had_tasks = run_tasks();
    const Pass result = pass_awake();
    const os::Clock::time_point now = os::Clock::now();
    if (now - reaped_at_ >= kReapInterval) reap();
    if (result != Pass::idle || had_tasks) active_at = now;

    // One flood must not keep all the others awake.
    os::Timeout timeout = 0ns;
    if (result == Pass::idle || now - sorted_at >= ring::kLongestPoll) {
      timeout = prepare_to_sleep(now - active_at);
      sorted_at = now;
    }
    stall_clock_.rest();
    if (result == Pass::emptied) {
      // More is likely to follow. A nap gathers it into one write, and spares the writers a system call to wake us.
      std::this_thread::sleep_for(ring::kShortestPoll);
    }
    // Tasks may have been posted whose event store_committed has taken, so a turn with tasks is followed by another.
    if (result == Pass::idle && !had_tasks && timeout != 0ns) {
      if (os::wait_for(epoll_.get(), POLLIN, timeout)) take_wake_ups();
    } else if (awake_.size() != entries_.size()) {
      take_wake_ups();
    }
  }
  store_committed();
  for (auto& [producer, entry] : entries_) entry.source.seal();
  importer_.seal();
  if (entries_.empty()) claim_.release_at_end();
}

}  // namespace perdix::daemon
