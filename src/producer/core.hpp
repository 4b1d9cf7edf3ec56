#pragma once

#include <perdix/producer.hpp>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "kernels/turn.hpp"
#include "producer/control_queue.hpp"
#include "producer/daemon_link.hpp"
#include "producer/device_ring.hpp"
#include "producer/echo.hpp"
#include "producer/host_ring.hpp"
#include "producer/marks.hpp"
#include "producer/registry.hpp"
#include "producer/renamings.hpp"
#include "producer/stream_pipe.hpp"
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
  /// Who gets a writer: the program, or only a kernel of perdix's, for which `note_launch` is called.
  enum class Handle { shared, own };

  /// A batch's rows on a GPU, or why they cannot be there.
  struct DeviceRows {
    std::shared_ptr<producer::Access> access;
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

  /// What the user is shown of a stream.
  enum class Shown { nothing, renaming, text };
  /// Throws for a bad name or label, or if the producer has closed.
  WriterState open(const ring::Opening& opening, Shown shown = Shown::nothing);
  /// Whether its options or the environment ask for an echo of every stream.
  bool echoes_all() const { return options_.echo; }
  /// The stream's one pipe, which is made at the first call. Throws if the stream has closed.
  std::shared_ptr<producer::StreamPipe> pipe_of(const WriterState& stream);
  /// The name under which the daemon stored the stream. Nothing if it has not, or cannot be asked.
  std::optional<std::string> stored_name(u32 stream);
  /// Has the producer's thread do this whenever it has lost its daemon, or is told that a file is missing.
  void restore_files_with(std::function<void()> work);
  /// Whether a lone writer could put two frames in the host ring without waiting.
  bool has_room() const;
  /// Tells the daemon that the streams of this process's descendants end because their job is killed. It never waits.
  void announce_kill() { detail::store_release_shared(host_.pages().view().header().kills_job, u64{1}); }
  /// It takes no lock, and calls no CUDA.
  bool have_kernels_written() const { return host_.has_a_gpu_committed(); }
  /// It waits for room as a record does, and keeps its place among this thread's.
  void write_checkpoint(u32 stream, const streams::Checkpoint& checkpoint);
  /// Frees the host ring's memory if all in it has been stored. Only for a producer that one thread writes to.
  void rest();

  // core_gpus.cpp
  /// Adds the way from the current context to `writer`. If there can be none it says why, once, and returns null.
  std::shared_ptr<producer::Access> route(WriterState& writer, const producer::RingSource& source, Handle handle);
  /// Sets the current context's ring up, and says nothing. If that fails it throws, and so does each later call.
  void start_gpu(const producer::RingSource& source);
  /// Says once that kernels cannot write, and has the stream's end say it too. With 0 for a stream, none does.
  void report_unreachable(u32 stream, const std::string& cause);
  void note_launch(producer::Access& access, CUstream_st* cuda_stream);
  /// From now on, flushing and the stream's end wait for the queued replays of that graph.
  void expect_replays(u32 stream, producer::Replays& graph);
  std::set<producer::Replays*> replays_of(u32 stream) const;
  /// Fetches the records and counts that finished kernels have left in device memory.
  void collect_from_gpus();

  // core_turns.cpp
  /// Writes a placeholder, and has `launch` queue its kernel. False if that has gone into a graph, and has none.
  bool launch_in_turn(producer::Access& access, u32 stream, u32 record_bytes, CUstream_st* cuda_stream,
                      const std::function<void(const kernels::Turn&)>& launch);
  /// Null unless a graph of that context prints to the stream, and a mark can be queued on `cuda_stream`.
  std::shared_ptr<producer::Access> graphs_to_follow(u32 stream, u64 context, CUstream_st* cuda_stream);

  // core_tokens.cpp: for a TokenBatch.
  /// Its place in the annex.
  u32 add_vocabulary(std::string_view table);
  /// Copies the rows to the current context, unless `copy` holds them in one that the program has not ended.
  void copy_rows(std::span<const TokenRow> rows, std::optional<DeviceRows>& copy, const producer::RingSource& source,
                 Handle handle);
  /// The previous stream ends once the GPU has got that far. Nothing waits for it.
  void hand_over(const Handover& handover);
  bool write_token(const TokenRow& row, u32 token) { return host_.write_token(row, token); }
  void close_rows(const std::vector<u32>& streams, const DeviceRows* rows, producer::Marks marks,
                  std::string_view reason) noexcept;

  // core_closing.cpp
  void close_stream(u32 id, const streams::Ending& ending = {}) noexcept;
  void close_stream_after(u32 id, CUstream_st* cuda_stream, std::string_view reason = {}) noexcept;
  bool flush() noexcept;
  /// If kernels outlast the patience it returns false, and a thread calls `finish_closing`.
  bool close(std::string_view reason = {}) noexcept;
  /// After `close`: waits for its kernels as long as they take, and does the rest.
  void finish_closing() noexcept;
  /// Has whichever thread ends the last stream do this, unless kernels have been given up.
  void after_closing(std::function<void()> work);

  // For the exit.
  std::chrono::milliseconds patience() const { return options_.patience; }
  producer::Marks mark_all_kernels();
  /// Whether they pass by the deadline. It does not wait behind work that an earlier wait has run out on.
  bool await_marks(const producer::Marks& marks, os::Clock::time_point deadline,
                   const std::function<bool()>& is_stopped);
  /// Stores what kernels have written. If some of the marks have not passed, nothing waits for kernels any more.
  void stop_waiting_for_kernels(const producer::Marks& marks);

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
    // The rings in which it has a slot. The Access is null where it has that only as a batch's row.
    std::map<producer::DeviceRing*, std::shared_ptr<producer::Access>> devices;
    std::shared_ptr<producer::Access> batch;
    std::set<producer::Replays*> replays;
    std::map<u32, Count> published_drops;  // By ring.
    std::shared_ptr<producer::StreamPipe> pipe;
    // While it is closing: the work on each GPU that has to finish first, and what its end will say.
    std::optional<producer::Marks> awaited_work;
    streams::Ending ending;  // As the program gave it.
    std::string reason;      // perdix's own.
    std::map<producer::DeviceRing*, ClosedSlot> closed_slots;
  };
  struct ClosingRows {
    DeviceRows rows;
    producer::Marks marks;
  };

  ProducerCore(const ProducerOptions& options, Manner manner);

  // These want the mutex held.
  producer::DeviceRing& ring_of(const producer::RingSource& source);
  void look_for_dead_rings();
  producer::Receipts& receipts_of(producer::DeviceRing& device);
  void start_echo(u32 stream);
  void report_renamings();
  /// Has the stream's end say that kernels could not write to it.
  void note_unreachable(u32 stream, const std::string& cause);
  TokenRow row_on(const std::shared_ptr<producer::Access>& batch, TokenRow row);
  producer::Marks hand_over_on_device(const Handover& handover);
  void clear_rows_whose_work_is_done();
  void queue(FrameKind kind, u32 stream, std::string_view payload);
  void queue_barrier(producer::DeviceRing& device);
  void queue_drops(u32 id, OpenStream& stream, u32 ring, Count count);
  bool publish_drops();
  /// A stream whose frames a relay has yet to move goes on closing, unless the producer does.
  void end_stream(u32 id);
  void end_streams_whose_work_is_done();
  producer::Marks mark_kernels_of(const OpenStream& stream, producer::Marker& marker) const;
  producer::Marks mark_all_streams();
  /// Unless the stream is closing already. With no reason, a failing exit is one.
  void set_reason(u32 id, std::string_view reason);
  void begin_closing(u32 id, producer::Marks marks);
  /// Up to the patience.
  bool await_kernels(std::unique_lock<std::mutex>& held, const producer::Marks& marks);
  /// For those of the streams that have ended. It can release the mutex.
  void await_echo(std::unique_lock<std::mutex>& held, std::vector<u32> streams);
  /// Gets all that has been written into history. Returns with the mutex released.
  bool store_all(std::unique_lock<std::mutex>& held);
  /// Ends every stream, whatever kernels still run. It wants `closing_` held too, and releases the mutex.
  bool end_all(std::unique_lock<std::mutex>& held);
  bool await_relays(std::unique_lock<std::mutex>& held, bool closing);

  os::Timeout maintain();
  void restore_files();
  /// Unless `with_held`, it does not wait for frames that the reader holds back behind a GPU's.
  bool await_storage(bool closing, bool with_held = true);
  /// Until `step` gives nothing, while what it gives goes on changing. It is called with the mutex held.
  bool await_progress(bool closing, const std::function<std::optional<u64>()>& step);
  bool fail(std::string cause);

  ProducerOptions options_;
  Manner manner_;
  u64 id_;
  producer::LentEvent reader_event_;
  producer::LentEvent link_event_;
  std::mutex restoring_;
  std::function<void()> restore_files_;
  producer::HostRing host_;
  producer::ControlQueue controls_{host_};  // Guarded by `mutex_`.
  producer::DaemonLink link_;
  bool disowned_ = false;

  std::mutex closing_;  // Taken before `mutex_`, for a whole flush or close.
  mutable std::mutex mutex_;
  std::optional<bool> closed_;      // What `close` returned.
  bool is_closing_ = false;         // No stream can be opened, and all have their `awaited_work`.
  bool is_lingering_ = false;       // A thread has been started for `finish_closing`.
  bool has_ended_streams_ = false;  // All of them, for good.
  bool expects_replays_ = false;
  std::atomic<bool> has_given_up_kernels_ = false;
  std::function<void()> after_closing_;
  producer::OverdueMarks overdue_;
  u32 last_stream_ = 0;
  std::map<u32, OpenStream> streams_;
  std::set<u32> closing_streams_;
  std::vector<ClosingRows> closing_rows_;
  std::deque<HostSlot> slots_;
  std::deque<std::size_t> free_slots_;    // The longest unused first.
  std::deque<ring::Pages> device_pages_;  // As offered to the reader, by their index less 1.
  // The indexes whose contexts have ended. Each is free once the host ring's tail has got that far.
  std::map<u32, u64> spare_pages_;
  std::vector<std::unique_ptr<producer::DeviceRing>> rings_;  // All that there have been.
  std::map<u64, producer::DeviceRing*> devices_;              // Those that hold an index, by their context's id.
  std::set<producer::DeviceRing*> dead_devices_;
  std::map<producer::DeviceRing*, producer::Receipts> receipts_;
  u32 last_serial_ = 0;
  producer::Renamings renamings_;
  std::shared_ptr<producer::Echo> echo_;
  u64 dropped_records_ = 0;
  std::map<u64, std::string> ring_failures_;  // By the id of a context in which no ring could be made.
  std::set<std::string> gpu_warnings_;
  std::string failure_;
};

}  // namespace perdix::detail
