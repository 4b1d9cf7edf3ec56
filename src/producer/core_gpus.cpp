// The producer's rings on GPUs: one for each CUDA context that it serves.
#include <algorithm>

#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/last_words.hpp"
#include "producer/options.hpp"

namespace perdix::detail {

using producer::Access;
using producer::DeviceRing;

DeviceRing& ProducerCore::ring_of(const producer::RingSource& source) {
  const u64 context = source.current_context();
  if (const auto found = devices_.find(context); found != devices_.end()) return *found->second;
  if (const auto found = ring_failures_.find(context); found != ring_failures_.end()) throw Error(found->second);

  look_for_dead_rings();
  const auto spare = std::ranges::find_if(spare_pages_, [&](const auto& each) { return host_.tail() >= each.second; });
  const bool needs_pages = spare == spare_pages_.end();
  if (needs_pages && device_pages_.size() + 1 == ring::kMaxRings) {
    throw Error("a producer serves at most " + std::to_string(device_pages_.size()) + " CUDA contexts");
  }
  std::optional<ring::Pages> fresh;
  try {
    if (needs_pages) {
      fresh.emplace(ring::Pages::create(id_, device_pages_.size() + 1, producer::mapped_ring_bytes(options_)));
    }
    const ring::Pages& pages = fresh ? *fresh : device_pages_.at(spare->first - 1);
    rings_.push_back(source.make_ring(ring::Pages::adopt(pages.file()),
                                      {producer::writers_patience(options_.overflow, options_.patience),
                                       options_.placement == Placement::device ? options_.device_ring_bytes : 0}));
  } catch (const Error& error) {
    throw Error(ring_failures_[context] = std::string("the GPU's ring cannot be set up: ") + error.what() +
                                          "; try a smaller ring_bytes, or raise the job's limits");
  }
  DeviceRing& device = *rings_.back();
  if (fresh) {
    link_.offer(device_pages_.emplace_back(std::move(*fresh)));
    host_.follow(device_pages_.back());
    producer::keep_last_words_in(device_pages_.back().view());
  } else {
    spare_pages_.erase(spare);
  }
  devices_[context] = &device;
  return device;
}

void ProducerCore::look_for_dead_rings() {
  std::erase_if(devices_, [this](const auto& entry) {
    DeviceRing& device = *entry.second;
    const std::optional<std::string> fault = device.fault();
    if (!fault || !dead_devices_.insert(&device).second) return false;
    queue_barrier(device);
    // One that has something to tell its streams' ends stays, and so do the counts of its drops.
    if (!fault->empty() || device.has_dropped() || !controls_.is_empty()) return false;
    for (auto& [id, stream] : streams_) {
      if (stream.devices.erase(&device) != 0) ring::give_slot(ring::device_slot(device.pages(), stream.slot), 0);
      stream.closed_slots.erase(&device);
    }
    spare_pages_[device.pages().identity().index] = host_.head();
    device.retire();
    return true;
  });
}

void ProducerCore::note_unreachable(u32 stream, const std::string& cause) {
  if (const auto found = streams_.find(stream); found != streams_.end()) {
    found->second.reason = "what kernels wrote is missing: " + cause;
  }
  if (gpu_warnings_.insert(cause).second) {
    producer::warn("kernels on this GPU cannot write, and their records are dropped: " + cause);
  }
}

void ProducerCore::start_gpu(const producer::RingSource& source) {
  if (disowned_) return;
  const std::scoped_lock held(mutex_);
  if (!is_closing_) ring_of(source);
}

void ProducerCore::report_unreachable(u32 stream, const std::string& cause) {
  if (disowned_) return;
  const std::scoped_lock held(mutex_);
  note_unreachable(stream, cause);
}

std::shared_ptr<Access> ProducerCore::route(WriterState& writer, const producer::RingSource& source, Handle handle) {
  if (disowned_) return nullptr;
  const std::scoped_lock held(mutex_);
  const auto stream = streams_.find(writer.stream);
  if (stream == streams_.end() || stream->second.awaited_work) return nullptr;
  try {
    DeviceRing& device = ring_of(source);
    device.route(writer, stream->second.slot);
    ring::give_slot(ring::device_slot(device.pages(), stream->second.slot), stream->first);
    std::shared_ptr<Access>& access = stream->second.devices[&device];
    if (!access) access = std::make_shared<Access>(Access{&device});
    if (handle == Handle::shared) access->is_shared = true;
    return access;
  } catch (const Error& error) {
    note_unreachable(writer.stream, error.what());
    return nullptr;
  }
}

void ProducerCore::note_launch(Access& access, CUstream_st* cuda_stream) {
  const std::scoped_lock held(mutex_);
  access.note_launch(cuda_stream);
}

void ProducerCore::expect_replays(u32 stream, producer::Replays& graph) {
  if (disowned_) return;
  const std::scoped_lock held(mutex_);
  const auto found = streams_.find(stream);
  if (found == streams_.end()) return;
  found->second.replays.insert(&graph);
  if (!std::exchange(expects_replays_, true)) os::raise_event(link_event_.get());
}

std::set<producer::Replays*> ProducerCore::replays_of(u32 stream) const {
  if (disowned_) return {};
  const std::scoped_lock held(mutex_);
  const auto found = streams_.find(stream);
  return found != streams_.end() ? found->second.replays : std::set<producer::Replays*>();
}

void ProducerCore::collect_from_gpus() {
  if (disowned_) return;
  std::unique_lock held(mutex_);
  if (has_ended_streams_) return;
  await_relays(held, false);
  if (has_ended_streams_) return;
  end_streams_whose_work_is_done();
  publish_drops();
}

}  // namespace perdix::detail
