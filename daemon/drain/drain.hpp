#pragma once

#include <sys/epoll.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "daemon/drain/claim.hpp"
#include "daemon/drain/importer.hpp"
#include "daemon/drain/ring_gauge.hpp"
#include "daemon/drain/source.hpp"
#include "daemon/drain/stall_clock.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "protocol/instance.hpp"

namespace perdix::daemon {

/// The thread that empties all rings into history. It never touches a client, so no client can slow it.
///
/// The calls here leave it a task, and callbacks run on it.
class Drain {
 public:
  struct Callbacks {
    std::function<void()> stored;
    std::function<void(u64 producer, const std::string& reason)> rejected;
  };

  Drain(history::Store& store, const protocol::Instance& instance, Claim& claim, Callbacks callbacks);
  /// Stores what the rings hold first.
  ~Drain();

  void attach(u64 producer, os::Fd event, std::function<void()> then);
  void offer(u64 producer, os::Fd ring);
  void offer_pipe(u64 producer, u32 stream, os::Fd pipe);
  /// The producer's connection has ended. It counts as lost only once its lock is free too.
  void detach(u64 producer);
  /// The daemon is about to end all connections. A lock file that is missing then shows no death: a cleaner may
  /// have taken it, and its producer makes another only when it is hung up on. The next daemon will judge.
  void prepare_to_stop();
  /// `then` is given what kept the parcel from being stored, or nothing.
  void import(std::shared_ptr<const Importer::Load> load, std::function<void(const std::string&)> then);
  /// Stores everything that has been committed to any ring so far. A new daemon first gives the last one's producers a
  /// moment to come back.
  void settle(std::function<void()> then);

  /// Runs `task` between two batches, on the drain's thread, so it may change the store. Rings wait meanwhile.
  void post(std::function<void()> task);
  /// The same for another thread that waits for it, and gets an Error if it throws.
  void call(const std::function<void()>& task);

  /// Only for tasks and callbacks.
  Importer& importer() { return importer_; }

  // These answer at once, whatever the thread is doing.
  u64 failed_writes() const { return failed_writes_; }
  RingGauges::Reading rings() const { return gauges_.read(); }
  StallClock::Reading stalls() const { return stall_clock_.read(); }

 private:
  struct Entry {
    Entry(history::Store& s, u64 p, std::atomic<u64>& f, Source::IsKilled k)
        : producer(p), source(s, p, f, std::move(k)) {}
    u64 producer;
    Source source;
    os::Fd event;
    std::map<u32, std::shared_ptr<RingGauges::Gauge>> gauges;
    int connections = 0;
    bool is_awake = false;
    bool is_starved = false;  // Its frames wait in their rings for want of a descriptor.
    os::Clock::time_point passed_at;
    os::Clock::time_point rests_until;
  };

  void run();
  bool run_tasks();
  Entry& entry_of(u64 producer);
  void wake(Entry& entry);
  template <class Work>
  void rejecting_on_error(Entry& entry, Work work);
  bool is_in_killed_job(const detail::RingHeader& host_ring);
  Source::Pass pass(Entry& entry);
  Source::Pass pass_terminal(Entry& entry, os::Clock::time_point now);
  Source::Pass pass_awake();
  void store_committed();
  /// True if nothing is left to do for the entry.
  bool finalize_dead_producer(Entry& entry);
  void reap();
  /// Lets the entries sleep whose writers will wake them, and says how long the others can wait.
  os::Timeout prepare_to_sleep(os::Clock::duration idle);
  void take_wake_ups();

  history::Store& store_;
  const protocol::Instance& instance_;
  Claim& claim_;
  Callbacks callbacks_;
  std::atomic<u64> failed_writes_ = 0;
  RingGauges gauges_;
  StallClock stall_clock_;

  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;
  os::Fd task_event_ = os::make_event();

  // The thread's own.
  os::Fd epoll_;
  Importer importer_{store_};
  std::vector<epoll_event> events_;
  ReadAhead read_ahead_{os::usable_cores()};  // Before the entries, which borrow it.
  std::map<u64, Entry> entries_;
  // A turn looks at these alone, so that idle producers cost nothing. The others' writers will raise their events.
  std::vector<Entry*> awake_;
  std::set<u64> unconnected_;
  std::set<u64> returning_;  // The last daemon's producers, until they have offered their rings again.
  os::Clock::time_point started_at_ = os::Clock::now();
  // What the tasks of one turn have asked for. It is done once for all of them.
  std::vector<std::function<void()>> settling_;
  bool wants_reaping_ = false;
  std::vector<char> buffer_ = std::vector<char>(Source::kBufferBytes);
  os::Clock::time_point reaped_at_;
  bool ignores_missing_locks_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace perdix::daemon
