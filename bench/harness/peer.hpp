#pragma once

#include "bench/harness/board.hpp"
#include "bench/harness/child.hpp"
#include "os/mapping.hpp"

namespace perdix::bench {

/// Another process of this program, which reads records and checks them. What it finds wrong is thrown here.
class Peer {
 public:
  /// Returns once it is reading: `ring` if the task is not through the daemon, and else the stream kStreamName.
  Peer(const os::Path& program, const Task& task, BareRing* ring = nullptr);

  Board& board() const { return *reinterpret_cast<Board*>(mapping_.data()); }

  /// The time from the start of `source`'s writing until the peer has checked the last record.
  Seconds time_delivery(Source& source, Writer out, Rounds rounds);
  /// Has `source` reply to all the flags of the task's round trips.
  void reply_to_flags(Source& source, Writer out);

  /// Once the writers are done and any stream is closed: waits until it has found these rounds, and nothing else.
  void finish(u32 rounds);

 private:
  os::Command prepare(const os::Path& program, const Task& task, BareRing* ring) const;
  /// Writers give up when the peer does, and then its reason is the one to report.
  template <class Work>
  void watching(Work work);
  void throw_if_failed();

  os::Fd file_;
  os::Mapping mapping_;
  Child process_;
};

}  // namespace perdix::bench
