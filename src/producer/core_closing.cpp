// Flushing and closing, which wait in turn for kernels, for relays and for history.
#include <algorithm>

#include "producer/core.hpp"
#include "producer/warn.hpp"

namespace perdix::detail {

using namespace std::chrono_literals;
using producer::DeviceRing;
using producer::Link;

namespace {

/// Naps grow with the wait. Hundreds of producers that each looked every millisecond would starve the drain.
os::Clock::duration nap_after(os::Clock::duration last, os::Clock::duration waited) {
  return std::min(2 * last, std::clamp<os::Clock::duration>(waited / 4, 1ms, 50ms));
}

}  // namespace

bool ProducerCore::await_work(const Marks& marks) const {
  const os::Clock::time_point deadline = os::Clock::now() + options_.patience;
  return std::ranges::all_of(marks, [&](const auto& work) { return work.first->await_work(work.second, deadline); });
}

void ProducerCore::close_stream(u32 id, const streams::Ending& ending) noexcept try {
  if (disowned_) return;
  std::unique_lock held(mutex_);
  const auto found = streams_.find(id);
  if (found == streams_.end() || found->second.awaited_work) return;
  Marks marks;
  for (DeviceRing* device : found->second.devices) marks[device] = device->mark_work();
  found->second.awaited_work = marks;
  if (!ending.reason.empty()) found->second.reason = ending.reason;
  found->second.exit = ending.exit;
  closing_streams_.insert(id);

  // If the kernels outlast the wait, the stream stays open to them, and the chores end it once they have finished.
  held.unlock();
  await_work(marks);
  held.lock();
  if (!marks.empty()) await_relays(held, false);  // So that its name is free on return.
  end_streams_whose_work_is_done();
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close a stream: ") + error.what());
}

bool ProducerCore::await_all_work(std::unique_lock<std::mutex>& held) {
  Marks marks;
  for (const auto& [number, device] : devices_) marks[device.get()] = device->mark_work();
  held.unlock();
  const bool idle = await_work(marks) || fail("kernels were still running");
  held.lock();
  return idle;
}

bool ProducerCore::await_relays(std::unique_lock<std::mutex>& held, bool closing) {
  if (options_.placement == Placement::mapped) return true;
  Marks heads;
  for (const auto& [number, device] : devices_) heads[device.get()] = device->head();
  held.unlock();
  const bool relayed = await_progress(closing, [&] {
    std::optional<u64> progress;
    for (const auto& [device, head] : heads) {
      if (const u64 position = device->relayed(); position < head) progress = progress.value_or(0) + position;
    }
    return progress;
  });
  held.lock();
  return relayed;
}

bool ProducerCore::fail(std::string cause) {
  const std::scoped_lock held(mutex_);
  failure_ = std::move(cause);
  return false;
}

std::string ProducerCore::failure() const {
  const std::scoped_lock held(mutex_);
  return link_.state() == Link::State::failed ? link_.failure() : failure_;
}

bool ProducerCore::await_progress(bool closing, const std::function<std::optional<u64>()>& step) {
  u64 progress = 0;
  const os::Clock::time_point began = os::Clock::now();
  os::Clock::time_point moved_at = began;
  for (os::Clock::duration nap = 20us;; nap = nap_after(nap, os::Clock::now() - began)) {
    std::unique_lock held(mutex_);
    const std::optional<u64> reached = step();
    held.unlock();
    if (!reached) return true;
    if (std::exchange(progress, *reached) != *reached) moved_at = os::Clock::now();
    if (link_.state() == Link::State::failed) return false;
    if (link_.state() == Link::State::daemon_stopped) {
      if (!closing) return fail("perdixd was stopped");
      link_.give_up_waiting();
    }
    if (os::Clock::now() - moved_at > options_.patience) return fail("perdixd does not take any more");
    std::this_thread::sleep_for(nap);
  }
}

/// The reader releases space only once its bytes are in history, so the tail says when they are.
bool ProducerCore::await_storage(bool closing) {
  std::optional<u64> target;
  std::optional<bool> closed;
  const bool stored = await_progress(closing, [&]() -> std::optional<u64> {
    closed = closed_;
    if (closed) return std::nullopt;
    u64 tails = host_.tail();
    if (!target && send_queued()) target = host_.head();
    if (target && tails >= *target) return std::nullopt;
    for (const auto& [number, device] : devices_) tails += load_relaxed(device->pages().view().header().tail);
    return tails;
  });
  if (closed || !stored) return closed.value_or(false);
  if (load_relaxed(host_.pages().view().header().discards) == 0) return true;
  return fail(link_.state() == Link::State::printed ? "standard output cannot be written to"
                                                    : "perdixd could not write to its disk; its log says why");
}

bool ProducerCore::flush() noexcept try {
  if (disowned_) return false;
  const std::scoped_lock alone(closing_);
  std::unique_lock held(mutex_);
  if (closed_) return *closed_;
  const bool idle = await_all_work(held);
  const bool relayed = await_relays(held, false);
  end_streams_whose_work_is_done();
  for (const auto& [number, device] : devices_) queue_barrier(*device);
  publish_drops();
  held.unlock();
  return relayed && await_storage(false) && idle && link_.state() != Link::State::printed;
} catch (const std::exception& error) {
  producer::warn(std::string("cannot flush: ") + error.what());
  return false;
}

bool ProducerCore::close() noexcept try {
  if (disowned_) return false;
  const std::scoped_lock alone(closing_);
  std::unique_lock held(mutex_);
  if (closed_) return *closed_;
  const bool idle = await_all_work(held);
  const bool relayed = await_relays(held, true);
  accepts_streams_ = false;
  host_.close_gate();
  while (!streams_.empty()) {
    auto& [id, stream] = *streams_.begin();
    if (!idle && !stream.devices.empty()) stream.reason = "closed while kernels were still running";
    end_stream(id);
  }
  queue(FrameKind::close, 0, {});
  held.unlock();
  const bool stored = await_storage(true) && idle && relayed;
  const bool printed = link_.state() == Link::State::printed;
  if (!stored && manner_ == Manner::library) producer::warn("some output may be missing: " + failure());
  link_.stop();

  held.lock();
  if (printed && dropped_records_ != 0) producer::warn(std::to_string(dropped_records_) + " records were dropped");
  closed_ = stored && !printed;
  host_.stop_waiting();
  host_.pages().retire();
  for (const auto& [number, device] : devices_) {
    if (idle) device->retire();
  }
  reader_event_.give_back();
  link_event_.give_back();
  return *closed_;
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close: ") + error.what());
  return false;
}

}  // namespace perdix::detail
