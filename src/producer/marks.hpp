// Which queued work a stream's end has to follow.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "producer/device_ring.hpp"

namespace perdix::producer {

struct Mark {
  DeviceRing* ring;  // Null for Replays.
  Work work;
  bool is_whole_context;
};

using Marks = std::vector<Mark>;

bool are_done(const Marks& marks);

/// A graph whose replays write through the host's ring, since its GPU has none. It is never destroyed.
class Replays {
 public:
  virtual ~Replays() = default;

  /// Those that are queued now, or null for none. It spoils no capture.
  virtual Work mark() = 0;
};

Marks mark_replays(const std::set<Replays*>& graphs);

/// How kernels in one context can reach a stream, or a batch's rows.
struct Access {
  DeviceRing* ring;
  /// The program or a graph has a handle, so any kernel may write. Otherwise only `launches` can.
  bool is_shared = false;
  /// perdix's last kernel on each CUDA stream, by that stream's id, and the last that stores each receipt.
  std::map<detail::u64, Work> launches;
  std::map<detail::u32, Work> receipts;
  bool has_printing_graph = false;

  /// After perdix has queued a kernel there. Returns that kernel's mark, unless it has gone into a graph.
  std::optional<Mark> note_launch(CUstream_st* cuda_stream);
};

/// Marks what may still write through some Accesses, with one mark of the whole context at most for each ring.
class Marker {
 public:
  /// The program vouches that its kernels in that CUDA stream's context come before this point on it.
  explicit Marker(std::optional<CUstream_st*> cuda_stream = std::nullopt) : cuda_stream_(cuda_stream) {}

  void add(const Access& access, Marks& marks);

 private:
  std::optional<CUstream_st*> cuda_stream_;
  std::map<DeviceRing*, Mark> shared_;
};

/// The marks that a wait has run out on. Until those pass, waiting for work behind them would only run out again.
class OverdueMarks {
 public:
  void add(const Marks& marks);
  bool hold_up(const Marks& marks);

 private:
  Marks marks_;
};

}  // namespace perdix::producer
