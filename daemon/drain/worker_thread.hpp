#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace perdix::daemon {

/// A thread that takes half of one caller's work. The halves are too short for either side to sleep between them, so
/// each spins for a moment first.
class WorkerThread {
 public:
  using Work = std::function<void()>;

  /// Where the system has no thread to spare, the caller does both halves.
  explicit WorkerThread(const char* name);
  ~WorkerThread();

  /// Does both, and then throws what either threw. False if the caller did `theirs` too, as it does if the worker has
  /// not begun by the end of `mine`.
  bool share(const Work& mine, const Work& theirs);

 private:
  enum class State { idle, offered, taken, stopping };

  void serve();
  void change_to(State state);
  bool claim(State state);
  /// Returns the next.
  State await_end_of(State state);

  // Its changes hand these two, and all that the work touches, from one thread to the other.
  std::atomic<State> state_ = State::idle;
  const Work* theirs_ = nullptr;
  std::exception_ptr their_failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace perdix::daemon
