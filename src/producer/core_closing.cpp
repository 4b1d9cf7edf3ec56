// Flushing and closing, which wait in turn for kernels, for relays and for history.
#include <algorithm>

#include "os/process.hpp"
#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/exit_status.hpp"

namespace perdix::detail {

using namespace std::chrono_literals;
using producer::DaemonLink;
using producer::Marks;

namespace {

constexpr const char* kStillRunning = "kernels were still running";

/// Sleeps grow with the wait. Hundreds of producers that each looked every millisecond would starve the drain.
os::Clock::duration next_backoff(os::Clock::duration last, os::Clock::duration waited) {
  return std::min(2 * last, std::clamp<os::Clock::duration>(waited / 4, 1ms, 50ms));
}

}  // namespace

Marks ProducerCore::mark_kernels_of(const OpenStream& stream, producer::Marker& marker) const {
  Marks marks;
  if (has_given_up_kernels_) return marks;
  if (stream.awaited_work) return *stream.awaited_work;
  marks = producer::mark_replays(stream.replays);
  for (const auto& [device, access] : stream.devices) {
    if (access) marker.add(*access, marks);
  }
  if (stream.batch) marker.add(*stream.batch, marks);
  return marks;
}

Marks ProducerCore::mark_all_streams() {
  producer::Marker marker;
  std::set<const producer::QueuedWork*> seen;
  Marks all;
  for (auto& [id, stream] : streams_) {
    const Marks marks = mark_kernels_of(stream, marker);
    for (const producer::Mark& mark : marks) {
      if (seen.insert(mark.work.get()).second) all.push_back(mark);
    }
    if (is_closing_) begin_closing(id, marks);
  }
  return all;
}

void ProducerCore::set_reason(u32 id, std::string_view reason) {
  OpenStream& stream = streams_.at(id);
  if (stream.awaited_work) return;
  stream.ending.reason = reason;
  if (const int status = producer::exit_status(); reason.empty() && status != 0 && manner_ == Manner::library) {
    stream.ending.reason = "its program exited with status " + std::to_string(status);
  }
}

void ProducerCore::begin_closing(u32 id, Marks marks) {
  streams_.at(id).awaited_work = std::move(marks);
  closing_streams_.insert(id);
}

bool ProducerCore::await_marks(const Marks& marks, os::Clock::time_point deadline,
                               const std::function<bool()>& is_stopped) {
  if (marks.empty()) return true;
  if (const std::scoped_lock held(mutex_); overdue_.hold_up(marks)) return false;
  producer::poll_until([&] { return producer::are_done(marks) || os::Clock::now() > deadline || is_stopped(); });
  if (producer::are_done(marks)) return true;
  const std::scoped_lock held(mutex_);
  if (os::Clock::now() > deadline) overdue_.add(marks);
  return false;
}

bool ProducerCore::await_kernels(std::unique_lock<std::mutex>& held, const Marks& marks) {
  if (marks.empty()) return true;
  held.unlock();
  const bool are_done =
      await_marks(marks, os::Clock::now() + options_.patience, [this] { return has_given_up_kernels_.load(); }) &&
      !has_given_up_kernels_;
  for (const producer::Mark& mark : marks) {
    if (are_done && mark.is_whole_context) mark.ring->tidy();
  }
  held.lock();
  if (!are_done) failure_ = kStillRunning;
  return are_done;
}

void ProducerCore::close_stream(u32 id, const streams::Ending& ending) noexcept try {
  if (disowned_) return;
  std::unique_lock held(mutex_);
  const auto found = streams_.find(id);
  if (found == streams_.end() || found->second.awaited_work) return;
  producer::Marker marker;
  const Marks marks = mark_kernels_of(found->second, marker);
  const bool has_kernels = !found->second.devices.empty();
  found->second.ending = ending;
  set_reason(id, ending.reason);
  begin_closing(id, marks);

  // If the kernels outlast the wait, the stream stays open to them, and `maintain` ends it once they have finished.
  await_kernels(held, marks);
  if (has_kernels) await_relays(held, false);  // So that its name is free on return.
  end_streams_whose_work_is_done();
  await_echo(held, {id});
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close a stream: ") + error.what());
}

void ProducerCore::await_echo(std::unique_lock<std::mutex>& held, std::vector<u32> streams) {
  const std::shared_ptr<producer::Echo> echo = echo_;
  if (!echo) return;
  std::erase_if(streams, [this](u32 id) { return streams_.contains(id); });
  held.unlock();
  for (const u32 id : streams) echo->await_end(id);
}

void ProducerCore::close_stream_after(u32 id, CUstream_st* cuda_stream, std::string_view reason) noexcept try {
  if (disowned_) return;
  const std::scoped_lock held(mutex_);
  const auto found = streams_.find(id);
  if (found == streams_.end() || found->second.awaited_work) return;
  set_reason(id, reason);
  producer::Marker marker(cuda_stream);
  begin_closing(id, mark_kernels_of(found->second, marker));
  end_streams_whose_work_is_done();
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close a stream: ") + error.what());
}

bool ProducerCore::await_relays(std::unique_lock<std::mutex>& held, bool closing) {
  if (options_.placement == Placement::mapped) return true;
  std::map<producer::DeviceRing*, u64> heads;
  for (const auto& [context, device] : devices_) heads[device] = device->head();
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
  return link_.state() == DaemonLink::State::failed ? link_.failure() : failure_;
}

bool ProducerCore::await_progress(bool closing, const std::function<std::optional<u64>()>& step) {
  u64 progress = 0;
  const os::Clock::time_point began = os::Clock::now();
  os::Clock::time_point moved_at = began;
  for (os::Clock::duration backoff = 20us;; backoff = next_backoff(backoff, os::Clock::now() - began)) {
    std::unique_lock held(mutex_);
    const std::optional<u64> reached = step();
    held.unlock();
    if (!reached) return true;
    if (std::exchange(progress, *reached) != *reached) moved_at = os::Clock::now();
    if (link_.state() == DaemonLink::State::failed) return false;
    if (link_.state() == DaemonLink::State::daemon_stopped) {
      if (!closing) return fail("perdixd was stopped");
      link_.give_up_waiting();
    }
    if (os::Clock::now() - moved_at > options_.patience) return fail("perdixd does not take any more");
    std::this_thread::sleep_for(backoff);
  }
}

/// The reader releases space only once its bytes are in history, so the tail says when they are.
bool ProducerCore::await_storage(bool closing, bool with_held) {
  std::optional<u64> target;
  std::optional<bool> closed;
  const bool stored = await_progress(closing, [&]() -> std::optional<u64> {
    closed = closed_;
    if (closed) return std::nullopt;
    u64 tails = with_held ? host_.stored() : host_.tail();
    if (!target && controls_.send()) target = host_.head();
    if (target && tails >= *target) return std::nullopt;
    for (const auto& [number, device] : devices_) tails += load_relaxed(device->pages().view().header().tail);
    return tails;
  });
  if (closed || !stored) return closed.value_or(false);
  if (load_relaxed(host_.pages().view().header().discards) == 0) return true;
  return fail(link_.state() == DaemonLink::State::printed ? "standard output cannot be written to"
                                                          : "perdixd could not write to its disk; its log says why");
}

bool ProducerCore::store_all(std::unique_lock<std::mutex>& held) {
  const bool relayed = await_relays(held, false);
  end_streams_whose_work_is_done();
  for (const auto& [context, device] : devices_) queue_barrier(*device);
  publish_drops();
  for (const auto& [id, stream] : streams_) {
    if (stream.pipe) stream.pipe->drain();
  }
  held.unlock();
  return relayed && await_storage(false);
}

bool ProducerCore::flush() noexcept try {
  if (disowned_) return false;
  const std::scoped_lock alone(closing_);
  std::unique_lock held(mutex_);
  if (closed_) return *closed_;
  const bool idle = await_kernels(held, mark_all_streams()) && !has_given_up_kernels_;
  return store_all(held) && idle && link_.state() != DaemonLink::State::printed;
} catch (const std::exception& error) {
  producer::warn(std::string("cannot flush: ") + error.what());
  return false;
}

bool ProducerCore::end_all(std::unique_lock<std::mutex>& held) {
  if (expects_replays_) host_.close_gate();
  const bool idle = !has_given_up_kernels_;
  const bool relayed = await_relays(held, true);
  has_ended_streams_ = true;
  while (!streams_.empty()) end_stream(streams_.begin()->first);
  queue(FrameKind::close, 0, {});
  held.unlock();
  const bool stored = await_storage(true) && relayed && (idle || fail(kStillRunning));
  const bool printed = link_.state() == DaemonLink::State::printed;
  if (!stored && manner_ == Manner::library) producer::warn("some output may be missing: " + failure());
  if (echo_) echo_->finish(stored && !printed ? options_.patience : 0ms);
  link_.stop();

  held.lock();
  report_renamings();
  if (printed && dropped_records_ != 0) producer::warn(std::to_string(dropped_records_) + " records were dropped");
  closed_ = stored && !printed;
  host_.stop_waiting();
  host_.pages().retire();
  controls_.retire();
  for (ring::Pages& pages : device_pages_) pages.retire();
  reader_event_.give_back();
  link_event_.give_back();
  const auto devices = idle ? devices_ : decltype(devices_)();
  for (const auto& [context, device] : devices) device->retire();
  held.unlock();
  if (idle && after_closing_) after_closing_();
  for (const auto& [context, device] : devices) device->tidy();
  return stored && !printed;
}

bool ProducerCore::close(std::string_view reason) noexcept try {
  if (disowned_) return false;
  const std::scoped_lock alone(closing_);
  std::unique_lock held(mutex_);
  if (closed_) return *closed_;
  for (const auto& [id, stream] : streams_) set_reason(id, reason);
  is_closing_ = true;
  if (!expects_replays_) host_.close_gate();  // Those write as host threads do.
  if (await_kernels(held, mark_all_streams()) || has_given_up_kernels_) return end_all(held);
  if (std::exchange(is_lingering_, true)) return false;
  os::background_thread("perdix-close", [this] { finish_closing(); }).detach();
  store_all(held);
  return false;
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close: ") + error.what());
  return false;
}

void ProducerCore::finish_closing() noexcept try {
  const Marks marks = mark_all_kernels();
  producer::poll_until([&] { return has_given_up_kernels_ || producer::are_done(marks); });
  close();
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close: ") + error.what());
}

void ProducerCore::after_closing(std::function<void()> work) {
  const std::scoped_lock alone(closing_);
  after_closing_ = std::move(work);
}

Marks ProducerCore::mark_all_kernels() {
  if (disowned_) return {};
  const std::scoped_lock held(mutex_);
  return mark_all_streams();
}

void ProducerCore::stop_waiting_for_kernels(const Marks& marks) {
  if (disowned_) return;
  std::unique_lock held(mutex_);
  if (rings_.empty() && !expects_replays_) return;
  if (!producer::are_done(marks) && !has_given_up_kernels_.exchange(true)) {
    for (auto& [id, stream] : streams_) {
      if (stream.devices.empty() && stream.replays.empty()) continue;
      if (stream.awaited_work && producer::are_done(*stream.awaited_work)) continue;
      stream.reason = std::string("closed while ") + kStillRunning;
      if (stream.awaited_work) stream.awaited_work->clear();
    }
  }
  held.unlock();
  // Only now, since a thread that is closing holds it while it waits for those kernels.
  const std::scoped_lock alone(closing_);
  held.lock();
  if (closed_) return;
  if (is_closing_) {
    end_all(held);
  } else {
    store_all(held);  // It stays open for the destructors of static objects.
  }
}

}  // namespace perdix::detail
