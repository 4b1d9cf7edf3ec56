#include "producer/resident_ring.hpp"

#include <unistd.h>

#include <cstddef>
#include <map>

namespace perdix::producer {

using detail::RingView;
using detail::u64;

namespace {

struct Relays {
  std::mutex mutex;
  std::map<ResidentRing*, pid_t> owners;  // A forked child has no threads to stop.
};

Relays& relays() {
  static auto* const all = new Relays;  // Never destroyed: rings outlive static objects.
  return *all;
}

DeviceBuffer<char> make_pages(u64 capacity, RingView mapped, const CudaStream& stream) {
  auto pages = DeviceBuffer<char>::uninitialized(RingView::mapping_bytes(capacity));
  pages.span().subspan(0, pages.size() - capacity).fill('\0', stream);
  const u64 tail = detail::load_acquire_shared(mapped.header().tail);
  pages.span()
      .subspan(offsetof(detail::RingHeader, tail), sizeof tail)
      .copy_from_host(std::span(reinterpret_cast<const char*>(&tail), sizeof tail), stream);
  stream.synchronize();
  return pages;
}

}  // namespace

ResidentRing::ResidentRing(CudaContext& context, u64 capacity, RingView mapped)
    : context_(context),
      pages_(make_pages(capacity, mapped, stream_)),
      view_{pages_.data(), capacity},
      relay_(view_, mapped, scratch_.host(), *this),
      poller_("perdix-relay", [this] { return step(); }) {
  const std::scoped_lock held(relays().mutex);
  relays().owners[this] = getpid();
}

ResidentRing::~ResidentRing() {
  const std::scoped_lock held(relays().mutex);
  relays().owners.erase(this);
}

void ResidentRing::copy(void* to, const void* from, u64 bytes) {
  if (bytes != 0) detail::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "cudaMemcpyAsync");
}

ring::Poller::Step ResidentRing::step() try {
  const CudaContext::Use use(context_);
  if (!use) return ring::Poller::Step::finished;
  return relay_.pass() ? ring::Poller::Step::moved : ring::Poller::Step::idle;
} catch (const std::exception&) {
  const std::scoped_lock held(mutex_);
  failure_ = std::current_exception();
  return ring::Poller::Step::finished;
}

void ResidentRing::stop() {
  poller_.stop();
  const std::scoped_lock held(mutex_);
  relay_.publish();
  is_stopped_ = true;
}

void ResidentRing::stand_in() {
  const std::scoped_lock held(mutex_);
  while (is_stopped_ && relay_.pass()) {
  }
}

void ResidentRing::check() const {
  const std::scoped_lock held(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void ResidentRing::stop_all() {
  const std::scoped_lock held(relays().mutex);
  for (const auto& [ring, owner] : relays().owners) {
    if (owner == getpid()) ring->stop();
  }
}

}  // namespace perdix::producer
