#pragma once

#include "daemon/peers.hpp"

namespace perdix::test {

/// One stream, whose frames go through a GPU's ring to the real daemon.
class ForgedGpu {
 public:
  ForgedGpu(detail::u64 producer, const std::string& name)
      : forger_(producer), device_(ring::Pages::create(producer, 1, 16 << 20)) {
    forger_.connect();
    forger_.offer(device_.file());
    forger_.open(1, name);
    sync();
  }

  /// The ring is large enough never to wrap.
  void commit(const std::string& frame) {
    const detail::RingView ring = device_.view();
    frame.copy(ring.at(head_), frame.size());
    const detail::u64 start = std::exchange(head_, head_ + detail::round_up(frame.size(), detail::kBlockBytes));
    detail::store_release_shared(ring.commit_word(start), head_);
  }

  /// `so_far` counts all that the stream has dropped.
  void drop(detail::Count so_far) { tell(records::FrameKind::drops, os::bytes_of(ring::Drops{1, so_far})); }
  void end(const std::string& reason = "") {
    tell(records::FrameKind::end, ring::encode(streams::Ending{.reason = reason}));
  }

 private:
  void tell(records::FrameKind kind, std::string_view bytes) {
    forger_.ring.write_control(records::FrameKind::barrier, 0, os::bytes_of(ring::Barrier{1, head_}));
    forger_.ring.write_control(kind, 1, bytes);
    sync();
  }

  void sync() const {
    if (!eventually([this] { return forger_.is_drained(); })) throw Error("the daemon does not read the ring");
  }

  Forger forger_;
  ring::Pages device_;
  detail::u64 head_ = 0;
};

}  // namespace perdix::test
