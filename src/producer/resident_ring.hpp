#pragma once

#include <perdix/device.hpp>

#include <atomic>
#include <exception>
#include <mutex>

#include "producer/cuda_context.hpp"
#include "ring/poller.hpp"
#include "ring/relay.hpp"

namespace perdix::producer {

/// The `device` placement: a ring in the current GPU's memory, and the thread that relays it with the copy engine.
class ResidentRing final : ring::Relay::Bus {
 public:
  /// `mapped` is registered with CUDA, and outlasts the relay. Throws if the memory cannot be had.
  ResidentRing(CudaContext& context, detail::u64 capacity, detail::RingView mapped);
  ResidentRing(const ResidentRing&) = delete;
  ResidentRing& operator=(const ResidentRing&) = delete;
  ~ResidentRing() override;

  /// In device memory.
  detail::RingView view() const { return view_; }
  void hurry() { poller_.hurry(); }
  detail::u64 relayed() const { return relay_.published(); }
  /// Does the thread's work, if that has been stopped.
  void stand_in();
  /// Stops the thread.
  void stop();
  bool is_stopped() const { return is_stopped_; }
  /// Throws what has stopped the relay, if anything has.
  void check() const;

  /// For when the process exits, before CUDA unloads.
  static void stop_all();

 private:
  void copy(void* to, const void* from, detail::u64 bytes) override;
  void wait() override { stream_.synchronize(); }
  ring::Poller::Step step();

  CudaContext& context_;
  CudaStream stream_;
  DeviceBuffer<char> pages_;
  MappedBuffer<detail::u64> scratch_ = MappedBuffer<detail::u64>::zeros(ring::Relay::kScratchWords);
  detail::RingView view_;
  ring::Relay relay_;
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
  std::atomic<bool> is_stopped_ = false;
  ring::Poller poller_;
};

}  // namespace perdix::producer
