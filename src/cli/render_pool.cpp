#include "cli/render_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <system_error>

#include "os/process.hpp"

namespace perdix::cli {
namespace {

constexpr int kMostRenderThreads = 6;
constexpr std::size_t kSpareJobs = 3;  // Beyond one for each thread, so that none rests while the caller writes.

}  // namespace

std::size_t RenderPool::fitting_threads() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
  return std::clamp(count - 1, 0, kMostRenderThreads);
}

RenderPool::~RenderPool() {
  {
    const std::lock_guard held(mutex_);
    is_closing_ = true;
  }
  added_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool RenderPool::is_due() {
  if (jobs_.empty()) return false;
  if (most_threads_ == 0 || jobs_.size() >= most_threads_ + kSpareJobs) return true;
  const std::lock_guard held(mutex_);
  return jobs_.front()->is_done;
}

void RenderPool::add(std::string_view frames) {
  if (spare_.empty()) spare_.push_back(std::make_unique<Job>());
  Job& job = *jobs_.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  job.frames = frames;
  {
    const std::lock_guard held(mutex_);
    job.is_done = false;
    waiting_.push_back(&job);
  }
  added_.notify_one();
  if (threads_.size() < std::min(most_threads_, jobs_.size() - 1)) start_thread();
}

void RenderPool::start_thread() {
  try {
    threads_.reserve(most_threads_);
    threads_.push_back(os::background_thread("render", [this] { work(); }));
  } catch (const std::system_error&) {
    most_threads_ = threads_.size();  // The caller does what no thread will.
  }
}

const Rendering& RenderPool::take() {
  for (std::unique_lock held(mutex_); !jobs_.front()->is_done;) {
    if (waiting_.empty()) {
      done_.wait(held);
    } else {
      render_next(held);
    }
  }
  spare_.push_back(std::move(jobs_.front()));
  jobs_.pop_front();
  return spare_.back()->rendering;
}

void RenderPool::clear() {
  while (!is_empty()) take();
}

void RenderPool::work() {
  for (std::unique_lock held(mutex_); !is_closing_;) {
    if (waiting_.empty()) {
      added_.wait(held);
    } else {
      render_next(held);
      done_.notify_one();
    }
  }
}

void RenderPool::render_next(std::unique_lock<std::mutex>& held) {
  Job& job = *waiting_.front();
  waiting_.pop_front();
  held.unlock();
  job.rendering.make(job.frames);
  held.lock();
  job.is_done = true;
}

}  // namespace perdix::cli
