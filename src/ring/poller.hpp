#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace perdix::ring {

/// A thread that polls a GPU's ring. It sleeps between the steps that find nothing.
class Poller {
 public:
  enum class Step { moved, idle, finished };

  Poller(const char* name, std::function<Step()> step);
  ~Poller() { stop(); }

  /// Ends its sleep, as if it had just found something.
  void hurry();
  /// Returns once no step runs any more. Any thread but its own may call it.
  void stop();

 private:
  void run();

  std::function<Step()> step_;
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_hurried_ = false;
  bool is_stopping_ = false;
  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace perdix::ring
