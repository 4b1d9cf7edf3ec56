#include "producer/core.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "os/process.hpp"
#include "producer/console.hpp"
#include "producer/exit_status.hpp"
#include "producer/last_words.hpp"
#include "producer/options.hpp"
#include "ring/lineage.hpp"
#include "streams/name.hpp"

namespace perdix::detail {

using namespace std::chrono_literals;
using producer::DaemonLink;
using producer::kForEver;

namespace {

constexpr auto kMaintenanceInterval = 100ms;
constexpr auto kRenamingInterval = 10ms;
constexpr std::size_t kMaxGivenReasonBytes = 1024;

Level lowest_level(Level chosen) {
  const std::optional<std::string> name = os::variable("PERDIX_LOWEST_LEVEL");
  if (!name) return chosen;
  const std::optional<Level> level = streams::parse_level(*name);
  if (!level) {
    producer::warn("PERDIX_LOWEST_LEVEL is ignored: " + streams::quoted(*name) +
                   " is not trace, debug, info, warning or error");
  }
  return level.value_or(chosen);
}

bool wants_echo(bool chosen) {
  const std::string setting = os::variable("PERDIX_ECHO").value_or("0");
  if (setting != "0" && setting != "1")
    producer::warn("PERDIX_ECHO is ignored: " + streams::quoted(setting) + " is not 0 or 1");
  return chosen || setting == "1";
}

ProducerOptions checked(ProducerOptions options, ProducerCore::Manner manner) {
  producer::check_ring_bytes(options.ring_bytes);
  producer::check_device_ring_bytes(options.device_ring_bytes);
  producer::check_patience(options.patience);
  if (manner == ProducerCore::Manner::library) options.lowest_level = lowest_level(options.lowest_level);
  if (manner == ProducerCore::Manner::library) options.echo = wants_echo(options.echo);
  const bool waits = manner == ProducerCore::Manner::pipe || manner == ProducerCore::Manner::holder;
  options.patience = waits ? kForEver : std::min(options.patience, kForEver);
  return options;
}

DaemonLink::Fallback fallback_of(ProducerCore::Manner manner) {
  if (manner == ProducerCore::Manner::library) return DaemonLink::Fallback::print;
  return manner == ProducerCore::Manner::pipe ? DaemonLink::Fallback::fail : DaemonLink::Fallback::retry;
}

bool has_dropped(ring::Pages& pages) { return load_acquire_shared(pages.view().header().has_dropped) != 0; }

Count drops_in(const StreamSlot& slot) {
  return {load_relaxed(slot.dropped.records), load_relaxed(slot.dropped.bytes)};
}

void add_reason(std::string& reasons, std::string_view another) {
  if (!reasons.empty() && !another.empty()) reasons += "; ";
  reasons += another;
}

/// Between two characters. It leaves room in the end's frame for perdix's own reason.
std::string shortened(const std::string& reason) {
  if (reason.size() <= kMaxGivenReasonBytes) return reason;
  std::size_t end = kMaxGivenReasonBytes;
  while (end > 0 && (static_cast<unsigned char>(reason[end]) & 0xC0U) == 0x80) --end;
  return reason.substr(0, end) + "...";
}

}  // namespace

ProducerCore::ProducerCore(const ProducerOptions& options, Manner manner)
    : options_(checked(options, manner)),
      manner_(manner),
      id_(ring::new_producer_id()),
      host_(ring::Pages::create(id_, ring::kHostRing, options_.ring_bytes, manner == Manner::library),
            producer::writers_patience(options_.overflow, options_.patience), reader_event_.get(), link_event_.get()),
      link_({id_, reader_event_.get(), link_event_.get(), fallback_of(manner), [this] { return maintain(); },
             [this] { host_.stop_waiting(); }, [this] { restore_files(); }},
            host_.pages(), options_.patience) {
  if (manner == Manner::wrapper && link_.has_timed_out()) throw Error("perdixd does not answer");
  if (manner != Manner::holder) ring::note_lineage(host_.pages().view().header());
  link_.start();
}

ProducerCore& ProducerCore::create(const ProducerOptions& options, Manner manner) {
  ProducerCore& core = producer::keep(std::unique_ptr<ProducerCore>(new ProducerCore(options, manner)));
  if (manner == Manner::library) {
    producer::watch_exit_status();
    producer::keep_last_words_in(core.host_.pages().view());
  }
  return core;
}

WriterState ProducerCore::open(const ring::Opening& opening, Shown shown) {
  streams::check_name(opening.name);
  streams::check_labels(opening.labels);
  require_ownership();

  const std::scoped_lock held(mutex_);
  if (is_closing_) throw Error("cannot open " + streams::quoted(opening.name) + ": the producer has closed");
  if (streams_.size() >= ring::kMaxLiveStreams) {
    throw Error("cannot open " + streams::quoted(opening.name) + ": a producer has at most " +
                std::to_string(ring::kMaxLiveStreams) + " live streams");
  }
  if (last_stream_ == std::numeric_limits<u32>::max()) throw Error("this producer has used all its stream ids");
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    ring::LedgerSlot* noted = controls_.slot(slots_.size());
    slots_.push_back({{.noted = noted != nullptr ? &noted->dropped : nullptr}, &host_});
  }
  const std::size_t slot = free_slots_.front();
  free_slots_.pop_front();
  store_relaxed(slots_[slot].slot.dropped.records, 0);
  store_relaxed(slots_[slot].slot.dropped.bytes, 0);
  streams_.emplace(++last_stream_, OpenStream{slot, os::wall_time()});
  if (shown == Shown::text) start_echo(last_stream_);
  queue(FrameKind::open, last_stream_, encode(opening));
  if (shown != Shown::nothing) {
    if (!renamings_.is_waiting()) os::raise_event(link_event_.get());
    renamings_.note_opening(last_stream_,
                            opening.is_workers ? streams::worker_name(opening.name, getpid()) : opening.name);
  }
  ring::give_slot(controls_.slot(slot), last_stream_);
  return {.host = &slots_[slot], .stream = last_stream_, .level = Level::info, .lowest = options_.lowest_level};
}

void ProducerCore::start_echo(u32 stream) try {
  if (link_.state() == DaemonLink::State::printed) return;  // All is shown as it is.
  if (!echo_) echo_ = producer::Echo::start(id_);
  echo_->add(stream);
} catch (const Error& error) {
  producer::warn(std::string("cannot echo: ") + error.what());
}

void ProducerCore::report_renamings() {
  renamings_.report(host_.pages().view().header(), controls_.is_empty() ? std::optional(host_.head()) : std::nullopt);
}

std::shared_ptr<producer::StreamPipe> ProducerCore::pipe_of(const WriterState& stream) {
  require_ownership();
  const std::scoped_lock held(mutex_);
  const auto open = streams_.find(stream.stream);
  if (open == streams_.end() || open->second.awaited_work) throw Error("the stream has closed");
  std::shared_ptr<producer::StreamPipe>& pipe = open->second.pipe;
  if (pipe) return pipe;
  pipe = producer::StreamPipe::start(WriterAccess::make(stream));
  link_.offer_pipe(stream.stream, pipe->reading_end());
  return pipe;
}

std::optional<std::string> ProducerCore::stored_name(u32 stream) {
  if (disowned_ || !await_storage(false, false)) return std::nullopt;
  if (const std::scoped_lock held(mutex_); !has_ended_streams_) report_renamings();
  for (;;) {
    try {
      std::optional<protocol::Channel> daemon = link_.ask();
      if (!daemon) return std::nullopt;
      daemon->send(protocol::Describe{{id_, stream}});
      const protocol::Message answer = daemon->receive(options_.patience);
      if (const auto* info = std::get_if<streams::Info>(&answer)) return info->definition.name;
      return std::nullopt;
    } catch (const protocol::Disconnected&) {
      std::this_thread::sleep_for(kMaintenanceInterval);
    } catch (const Error& error) {
      fail(error.what());
      return std::nullopt;
    }
  }
}

void ProducerCore::queue(FrameKind kind, u32 stream, std::string_view payload) {
  if (!controls_.push(kind, stream, payload)) os::raise_event(link_event_.get());
}

void ProducerCore::queue_barrier(producer::DeviceRing& device) {
  // Never beyond a relay: the host's records would wait for all its backlog, and after a fault for ever.
  const u64 head = device.head();
  const ring::Barrier barrier{device.pages().identity().index, std::min(head, device.relayed())};
  queue(FrameKind::barrier, 0, os::bytes_of(barrier));
}

void ProducerCore::queue_drops(u32 id, OpenStream& stream, u32 ring, Count count) {
  Count& published = stream.published_drops[ring];
  if (count.records <= published.records && count.bytes <= published.bytes) return;
  dropped_records_ += count.records - published.records;
  published = count;
  queue(FrameKind::drops, id, os::bytes_of(ring::Drops{ring, count}));
}

/// Returns whether anything has ever been dropped, in which case more may be, with no further notice.
bool ProducerCore::publish_drops() {
  bool any = has_dropped(host_.pages());
  if (any) {
    for (auto& [id, stream] : streams_) queue_drops(id, stream, ring::kHostRing, drops_in(slots_[stream.slot].slot));
  }
  for (const auto& [number, device] : devices_) {
    if (!device->has_dropped()) continue;
    any = true;
    const u32 ring = device->pages().identity().index;
    const std::vector<Count> counts = device->drops();
    if (const u64 relayed = device->relayed(); relayed != ring::kAllThatIsLeft && relayed < device->head()) continue;
    bool after_barrier = false;
    for (auto& [id, stream] : streams_) {
      if (stream.slot >= counts.size() || counts[stream.slot] == stream.published_drops[ring]) continue;
      // The gap lies behind the frames that filled the ring.
      if (!std::exchange(after_barrier, true)) queue_barrier(*device);
      queue_drops(id, stream, ring, counts[stream.slot]);
    }
  }
  return any;
}

void ProducerCore::end_stream(u32 id) {
  OpenStream& stream = streams_.at(id);
  if (const auto pipe = std::exchange(stream.pipe, nullptr)) {
    pipe->close();
    link_.withdraw_pipe(id);
  }
  store_relaxed(slots_[stream.slot].slot.closed_below, u64{id} + 1);
  for (const auto& [device, access] : stream.devices) {
    if (stream.closed_slots.contains(device)) continue;
    stream.closed_slots[device] = {device->close_slot(stream.slot, id), device->head()};
  }
  const auto is_relayed = [](const auto& closed) { return closed.first->relayed() >= closed.second.head; };
  if (!std::ranges::all_of(stream.closed_slots, is_relayed)) {
    begin_closing(id, {});
    if (!has_ended_streams_) return;
    stream.reason = "closed before its relay had finished; its last records may be missing";
  }
  for (const auto& [device, closed] : stream.closed_slots) {
    queue_barrier(*device);
    queue_drops(id, stream, device->pages().identity().index, closed.dropped);
    ring::give_slot(ring::device_slot(device->pages(), stream.slot), 0);
    const std::optional<std::string> fault = device->fault();
    if (fault && !fault->empty()) stream.reason = *fault;
    if (fault && device->has_dropped()) {
      add_reason(stream.reason, "more records may have been dropped than are counted");
    }
  }
  queue_drops(id, stream, ring::kHostRing, drops_in(slots_[stream.slot].slot));
  ring::give_slot(controls_.slot(stream.slot), 0);
  streams::Ending ending = stream.ending;
  ending.reason = shortened(ending.reason);
  add_reason(ending.reason, stream.reason);
  queue(FrameKind::end, id, ring::encode(ending));
  free_slots_.push_back(stream.slot);
  closing_streams_.erase(id);
  streams_.erase(id);
}

void ProducerCore::end_streams_whose_work_is_done() {
  clear_rows_whose_work_is_done();
  for (const u32 id : std::set(closing_streams_)) {
    if (producer::are_done(*streams_.at(id).awaited_work)) end_stream(id);
  }
}

void ProducerCore::restore_files_with(std::function<void()> work) {
  const std::scoped_lock held(restoring_);
  restore_files_ = std::move(work);
}

void ProducerCore::restore_files() {
  const std::scoped_lock held(restoring_);
  if (restore_files_) restore_files_();
}

bool ProducerCore::has_room() const {
  return link_.state() == DaemonLink::State::failed ||
         host_.head() - host_.tail() <= ring::max_for_terminal(options_.ring_bytes);
}

void ProducerCore::write_checkpoint(u32 stream, const streams::Checkpoint& checkpoint) {
  host_.write_control(FrameKind::checkpoint, stream, ring::encode(checkpoint));
}

void ProducerCore::rest() {
  const std::scoped_lock held(mutex_);  // The producer's own thread writes only while it holds this.
  if (host_.stored() == host_.head()) host_.pages().free_payload();
}

os::Timeout ProducerCore::maintain() {
  // Whoever holds the mutex may be in a slow CUDA call, and the link has a daemon to look after.
  const std::unique_lock held(mutex_, std::try_to_lock);
  if (!held) return kMaintenanceInterval;
  if (has_ended_streams_) return std::nullopt;
  if (!controls_.send()) return kMaintenanceInterval;
  for (const auto& [context, device] : devices_) device->follow_clock();
  look_for_dead_rings();
  end_streams_whose_work_is_done();
  const bool dropping = publish_drops();
  report_renamings();
  if (renamings_.is_waiting()) return kRenamingInterval;
  return dropping || !rings_.empty() || expects_replays_ ? os::Timeout(kMaintenanceInterval) : std::nullopt;
}

void ProducerCore::require_ownership() const {
  if (disowned_) throw Error("a forked process cannot use its parent's Producer; give it its own");
}

void ProducerCore::disown() {
  disowned_ = true;
  host_.disown();
  host_.pages().close_file();
}

}  // namespace perdix::detail
