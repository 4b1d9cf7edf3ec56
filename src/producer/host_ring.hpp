#pragma once

#include <perdix/detail/write_tokens.hpp>
#include <perdix/detail/write_values.hpp>
#include <perdix/writer.hpp>

#include <array>
#include <string_view>

#include "ring/control.hpp"
#include "ring/host_lanes.hpp"
#include "ring/ledger.hpp"
#include "ring/pages.hpp"

namespace perdix {

namespace producer {
class HostRing;
}

struct detail::HostSlot {
  StreamSlot slot{};
  producer::HostRing* ring = nullptr;
};

namespace producer {

using detail::u32;
using detail::u64;

/// The ring that a producer's host threads write to. Everything here may be called from any thread, except `follow`.
class HostRing {
 public:
  /// `patience` is as in RingControl, and the events are as in HostLanes.
  HostRing(ring::Pages pages, u64 patience, int reader_event, int drop_event);

  ring::Pages& pages() { return pages_; }
  u64 head() const { return detail::load_relaxed(control_.head); }
  u64 tail() const { return detail::load_acquire_shared(view_.header().tail); }
  /// As `tail`, but short of the frames that the reader holds back.
  u64 stored() const;

  bool write(detail::HostSlot& slot, u32 stream, detail::FrameTraits traits, std::string_view text);
  /// The same, but a reader that sleeps sees neither it nor any later frame before `wake_reader`.
  bool write_quietly(const detail::WriterState& writer, std::string_view text);
  void wake_reader() const { lanes_.wake_reader(); }
  bool print(const detail::WriterState& writer, const detail::Format& format, const detail::ValuesView& values);
  bool write_token(const detail::TokenRow& row, u32 token);
  /// From now on, tokens are refused.
  void close_gate() { detail::store_relaxed(control_.gate.closed_below, 1); }

  /// Waits for room as `write` does. If it gives up, nothing is counted.
  bool write_control(detail::FrameKind kind, u32 stream, std::string_view payload);

  /// The same, but it wakes no reader: one that has a GPU's ring polls.
  bool write_placeholder(u32 stream, const ring::Placeholder& placeholder);

  /// Never waits. It may use the room that records leave free, so it rarely fails.
  bool try_control(detail::FrameKind kind, u32 stream, std::string_view payload);

  /// From now on, records come after whatever a GPU has committed to that ring by the time they are written.
  void follow(const ring::Pages& device);

  /// To any ring that it follows.
  bool has_a_gpu_committed() const;

  /// From now on, a full ring drops.
  void stop_waiting() { detail::store_relaxed(control_.patience, 0); }

  /// In a forked child, which has no mapping of the pages: writes are refused.
  void disown() { disowned_ = true; }

 private:
  struct Followed {
    detail::RingView view;
    u32 index;
    u64 passed;  // The host ring has a barrier for this much of it, or needs none.
  };

  bool follows_a_gpu() const { return detail::load_relaxed(followed_count_) != 0; }
  /// Calls `write`, in order with the GPUs' frames, unless this is a forked child. Notes the slot's drops.
  template <class Write>
  bool in_order(Level level, Write write);
  void add_barriers();
  /// After a frame: keeps what a later kernel writes behind it, even while an earlier ticket hides it from the reader.
  void announce();

  ring::Pages pages_;
  detail::RingView view_;
  detail::Places places_;
  ring::HostLanes lanes_;
  bool disowned_ = false;
  u64 followed_count_ = 0;
  std::array<Followed, ring::kMaxRings> followed_{};
  detail::StreamSlot control_slot_{};  // Never closed, and its drops are nobody's.
  detail::RingControl control_{};
};

}  // namespace producer
}  // namespace perdix
