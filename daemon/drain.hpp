#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "os/clock.hpp"
#include "protocol/instance.hpp"
#include "source.hpp"

namespace perdix::daemon {

/// The thread that empties all rings into history. It never touches a client, so no client can slow it.
///
/// The calls here only leave it a task, and callbacks run on it.
class Drain {
 public:
  struct Callbacks {
    std::function<void()> stored;
    std::function<void(u64 producer, const std::string& reason)> rejected;
  };

  Drain(history::Store& store, const protocol::Instance& instance, Callbacks callbacks);
  /// Stores what the rings hold first.
  ~Drain();

  void attach(u64 producer, os::Fd event, std::function<void()> then);
  void offer(u64 producer, os::Fd ring);
  /// The producer's connection has ended. It counts as lost only once its lock is free too.
  void detach(u64 producer);
  /// Stores everything that has been committed to any ring so far.
  void settle(std::function<void()> then);

  u64 failed_writes() const { return failed_writes_; }

 private:
  struct Entry {
    Source source;
    os::Fd event;
    int connections = 0;
    os::Clock::time_point passed_at;
    os::Clock::time_point rests_until;
  };

  void post(std::function<void()> task);
  void run();
  bool run_tasks();
  Entry& entry_of(u64 producer);
  template <class Work>
  void rejecting_on_error(u64 producer, Entry& entry, Work work);
  Source::Pass pass(u64 producer, Entry& entry);
  Source::Pass pass_terminal(u64 producer, Entry& entry, os::Clock::time_point now);
  Source::Pass pass_all();
  void store_committed();
  void reap();
  void sleep(os::Clock::duration idle);

  history::Store& store_;
  const protocol::Instance& instance_;
  Callbacks callbacks_;
  std::atomic<u64> failed_writes_ = 0;

  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;
  os::Fd task_event_ = os::make_event();

  // The thread's own.
  os::Fd epoll_;
  std::map<u64, Entry> entries_;
  std::vector<char> buffer_ = std::vector<char>(Source::kBufferBytes);
  os::Clock::time_point reaped_at_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace perdix::daemon
