#pragma once

#include <perdix/producer.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "producer/device_ring.hpp"
#include "producer/host_ring.hpp"
#include "producer/link.hpp"
#include "producer/registry.hpp"
#include "ring/control.hpp"

namespace perdix::detail {

/// What stands behind a Producer and its Streams. It is never destroyed (see registry.hpp); closing frees the rings.
class ProducerCore {  // NOLINT(clang-analyzer-optin.performance.Padding): in the order of their making.
 public:
  enum class Manner {
    library,  // Never holds its program up for long, and prints when there is no daemon.
    pipe,     // Waits for the daemon as long as it takes, and fails when there is none.
    holder,   // Waits as long as it takes, and once it has had a daemon, never gives up on another.
    wrapper,  // The same, but never holds its job up for long.
  };
  using MakeRing =
      std::function<std::unique_ptr<producer::DeviceRing>(ring::Pages, const producer::DeviceRing::Settings&)>;

  /// A batch's rows on a GPU, or why they cannot be there.
  struct DeviceRows {
    producer::DeviceRing* ring = nullptr;
    TokenWriterState writer{};
    std::string failure;
  };
  struct Handover {
    std::size_t row;
    u32 previous;  // The row's stream, or 0.
    TokenRow next;
    const Decoding& decoding;
    const DeviceRows* rows;  // Null while only host threads emit.
    CUstream_st* cuda_stream;
  };

  static ProducerCore& create(const ProducerOptions& options, Manner manner);

  u64 id() const { return id_; }

  /// Throws for a bad name or label, or if the producer has closed.
  WriterState open(const ring::Opening& opening);
  /// Adds the way from a GPU to `writer`. If there can be none it says why, once.
  void route(WriterState& writer, const std::function<int()>& current_device, const MakeRing& make_ring);
  /// The name under which the daemon stored the stream. Nothing if it has not, or cannot be asked.
  std::optional<std::string> stored_name(u32 stream);
  /// Has the producer's thread do this whenever it has lost its daemon.
  void before_reconnecting(std::function<void()> work);
  /// Whether a lone writer could put two frames in the host ring without waiting.
  bool has_room() const;
  /// It waits for room as a record does, and keeps its place among this thread's.
  void write_checkpoint(u32 stream, const streams::Checkpoint& checkpoint);
  void close_stream(u32 id, const streams::Ending& ending = {}) noexcept;

  // core_tokens.cpp: for a TokenBatch.
  /// Its place in the annex.
  u32 add_vocabulary(std::string_view table);
  DeviceRows copy_rows(std::span<const TokenRow> rows, const std::function<int()>& current_device,
                       const MakeRing& make_ring);
  /// The previous stream ends once the GPU has got that far. Nothing waits for it.
  void hand_over(const Handover& handover);
  bool write_token(const TokenRow& row, u32 token) { return host_.write_token(row, token); }
  void close_rows(const std::vector<u32>& streams, const DeviceRows* rows) noexcept;

  bool flush() noexcept;
  bool close() noexcept;
  /// Why `flush` or `close` returned false, or why writes fail.
  std::string failure() const;

  /// In a forked child.
  void disown();
  bool is_disowned() const { return disowned_; }
  void require_ownership() const;

 private:
  struct ClosedSlot {
    Count dropped;
    u64 head;  // The stream's frames lie below it.
  };
  struct OpenStream {
    std::size_t slot;
    u64 opened;
    std::set<producer::DeviceRing*> devices;
    std::map<u32, Count> published_drops;  // By ring.
    // While it is closing: the work on each GPU that has to finish first, and what its end will say.
    std::optional<std::map<producer::DeviceRing*, u64>> awaited_work;
    std::string reason;
    std::optional<int> exit;
    std::map<producer::DeviceRing*, ClosedSlot> closed_slots;
  };
  struct Control {
    FrameKind kind;
    u32 stream;
    std::string payload;
  };
  struct PendingHandover {
    producer::DeviceRing* device;
    u64 mark;
    u32 previous;
  };
  struct ClosingRows {
    DeviceRows rows;
    u64 mark;
  };
  using Marks = std::map<producer::DeviceRing*, u64>;

  ProducerCore(const ProducerOptions& options, Manner manner);

  // These want the mutex held.
  producer::DeviceRing& ring_of(int device, const MakeRing& make_ring);
  /// Has the stream's end say that kernels could not write to it.
  void note_unreachable(u32 stream, const std::string& cause);
  TokenRow row_on(producer::DeviceRing& device, TokenRow row);
  std::optional<u64> hand_over_on_device(const Handover& handover);
  void end_streams_whose_rows_have_gone();
  void clear_rows_whose_work_is_done();
  void queue(FrameKind kind, u32 stream, std::string_view payload);
  bool send_queued();
  void queue_barrier(producer::DeviceRing& device);
  void queue_drops(u32 id, OpenStream& stream, u32 ring, Count count);
  bool publish_drops();
  /// A stream whose frames a relay has yet to move goes on closing, unless the producer does.
  void end_stream(u32 id);
  void end_streams_whose_work_is_done();
  bool await_all_work(std::unique_lock<std::mutex>& held);
  bool await_relays(std::unique_lock<std::mutex>& held, bool closing);

  os::Timeout chores();
  void tell_of_reconnection();
  bool await_work(const Marks& marks) const;
  bool await_storage(bool closing);
  /// Until `step` gives nothing, while what it gives goes on changing. It is called with the mutex held.
  bool await_progress(bool closing, const std::function<std::optional<u64>()>& step);
  bool fail(std::string cause);

  ProducerOptions options_;
  Manner manner_;
  u64 id_;
  producer::LentEvent reader_event_;
  producer::LentEvent link_event_;
  std::mutex reconnecting_;
  std::function<void()> before_reconnecting_;
  producer::HostRing host_;
  producer::Link link_;
  bool disowned_ = false;

  std::mutex closing_;  // Taken before `mutex_`, for a whole flush or close.
  mutable std::mutex mutex_;
  std::optional<bool> closed_;  // What `close` returned.
  bool accepts_streams_ = true;
  u32 last_stream_ = 0;
  std::map<u32, OpenStream> streams_;
  std::set<u32> closing_streams_;
  std::vector<PendingHandover> handovers_;
  std::vector<ClosingRows> closing_rows_;
  std::deque<HostSlot> slots_;
  std::deque<std::size_t> free_slots_;  // The longest unused first.
  std::map<int, std::unique_ptr<producer::DeviceRing>> devices_;
  std::set<producer::DeviceRing*> dead_devices_;
  std::deque<Control> queued_;
  u64 dropped_records_ = 0;
  bool has_warned_of_gpu_ = false;
  std::string failure_;
};

}  // namespace perdix::detail
