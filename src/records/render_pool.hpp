#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "records/rendering.hpp"

namespace perdix::records {

/// Renders chunks on several threads, and delivers them in order while its one caller fetches more. Threads start one
/// by one as chunks pile up, so a short read has none. The caller works too whenever it would have to wait.
class RenderPool {
 public:
  /// It is called on any of the threads, but on one at a time. What it uses is the pool's from `add` until `drain`.
  using Deliver = std::function<void(const Rendering&, Decoder&)>;

  /// A thread for each core but the caller's, up to as many as one output can keep busy.
  static std::size_t fitting_threads();

  explicit RenderPool(Deliver deliver, std::size_t max_threads = fitting_threads())
      : deliver_(std::move(deliver)), max_threads_(max_threads) {}
  ~RenderPool();

  // If a delivery throws, the chunks behind it are dropped, and the next of these two drains the pool and throws that.

  /// Copies the frames, which are delivered with their stream's decoder. It returns once there is room for more.
  void add(std::string_view frames, Decoder& decoder);
  void drain();
  bool is_drained() const { return is_drained_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Job {
    std::string frames;
    Decoder* decoder = nullptr;
    Rendering rendering;
    bool is_rendered = false;
  };

  void start_thread();
  void work();
  void help_until(Lock& held, std::size_t max_jobs);
  bool can_deliver() const { return !is_delivering_ && !jobs_.empty() && jobs_.front()->is_rendered; }
  bool has_work() const { return can_deliver() || !unrendered_.empty(); }
  void take_step(Lock& held);
  void deliver_first(Lock& held);

  Deliver deliver_;
  std::size_t max_threads_;
  std::vector<std::thread> threads_;
  bool is_drained_ = true;

  std::mutex mutex_;  // For all that follows.
  std::condition_variable work_came_;
  std::condition_variable job_left_;
  std::deque<std::unique_ptr<Job>> jobs_;
  std::deque<Job*> unrendered_;
  std::vector<std::unique_ptr<Job>> spare_;  // New memory would cost more in page faults than rendering does.
  std::exception_ptr failure_;
  bool is_delivering_ = false;
  bool is_closing_ = false;
};

}  // namespace perdix::records
