#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cli/rendering.hpp"

namespace perdix::cli {

/// Renders chunks on several threads, and gives them back in order. Only one thread may call it. Threads start one by
/// one as chunks pile up, so a short read has none.
class RenderPool {
 public:
  /// A thread for each core but the caller's, up to as many as one output can keep busy.
  static std::size_t fitting_threads();

  explicit RenderPool(std::size_t most_threads = fitting_threads()) : most_threads_(most_threads) {}
  RenderPool(const RenderPool&) = delete;
  RenderPool& operator=(const RenderPool&) = delete;
  ~RenderPool();

  bool is_empty() const { return jobs_.empty(); }
  /// Whether the first should be taken before another is added: it is ready, or the pool is full.
  bool is_due();

  /// Copies the frames.
  void add(std::string_view frames);
  /// The first, which lasts until the next call. It works on others while it waits for that.
  const Rendering& take();
  /// Forgets all that has been added.
  void clear();

 private:
  struct Job {
    std::string frames;
    Rendering rendering;
    bool is_done = false;  // Under the mutex.
  };

  void start_thread();
  void work();
  void render_next(std::unique_lock<std::mutex>& held);

  std::size_t most_threads_;
  std::vector<std::thread> threads_;
  std::deque<std::unique_ptr<Job>> jobs_;
  std::vector<std::unique_ptr<Job>> spare_;  // New memory would cost more in page faults than rendering does.

  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable done_;
  std::deque<Job*> waiting_;
  bool is_closing_ = false;
};

}  // namespace perdix::cli
