#include "records/render_pool.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "os/process.hpp"

namespace perdix::records {
namespace {

constexpr unsigned kMaxRenderThreads = 6;
constexpr std::size_t kSpareJobs = 2;  // Beyond one for each thread, so that none rests while the caller fetches.

}  // namespace

std::size_t RenderPool::fitting_threads() { return std::min(os::usable_cores() - 1, kMaxRenderThreads); }

RenderPool::~RenderPool() {
  {
    const std::scoped_lock held(mutex_);
    is_closing_ = true;
  }
  work_came_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void RenderPool::add(std::string_view frames, Decoder& decoder) {
  Lock held(mutex_);
  if (spare_.empty()) spare_.push_back(std::make_unique<Job>());
  std::unique_ptr<Job> job = std::move(spare_.back());
  spare_.pop_back();
  held.unlock();
  job->frames = frames;
  job->decoder = &decoder;
  job->is_rendered = false;
  is_drained_ = false;
  held.lock();
  unrendered_.push_back(jobs_.emplace_back(std::move(job)).get());
  const std::size_t waiting = jobs_.size() - 1;
  held.unlock();
  work_came_.notify_one();
  if (threads_.size() < std::min(max_threads_, waiting)) start_thread();
  held.lock();
  help_until(held, max_threads_ == 0 ? 0 : max_threads_ + kSpareJobs);
  if (!failure_) return;
  held.unlock();
  drain();
}

void RenderPool::drain() {
  if (std::exchange(is_drained_, true)) return;
  Lock held(mutex_);
  help_until(held, 0);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

/// It takes the signals that the caller does, since a write can raise SIGTTOU or SIGXFSZ.
void RenderPool::start_thread() {
  try {
    threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    max_threads_ = threads_.size();  // The caller does what no thread will.
  }
}

void RenderPool::work() {
  for (Lock held(mutex_); !is_closing_;) {
    if (has_work()) {
      take_step(held);
    } else {
      work_came_.wait(held);
    }
  }
}

void RenderPool::help_until(Lock& held, std::size_t max_jobs) {
  while (jobs_.size() > max_jobs) {
    if (has_work()) {
      take_step(held);
    } else {
      job_left_.wait(held);
    }
  }
  if (can_deliver()) work_came_.notify_one();
}

void RenderPool::take_step(Lock& held) {
  if (can_deliver()) return deliver_first(held);
  Job& job = *unrendered_.front();
  unrendered_.pop_front();
  held.unlock();
  job.rendering.make(job.frames);
  held.lock();
  job.is_rendered = true;
}

void RenderPool::deliver_first(Lock& held) {
  const Job& job = *jobs_.front();
  std::exception_ptr failure = failure_;
  is_delivering_ = true;
  held.unlock();
  try {
    if (!failure) deliver_(job.rendering, *job.decoder);
  } catch (...) {
    failure = std::current_exception();
  }
  held.lock();
  failure_ = std::move(failure);
  is_delivering_ = false;
  spare_.push_back(std::move(jobs_.front()));
  jobs_.pop_front();
  job_left_.notify_one();
}

}  // namespace perdix::records
