#pragma once

#include <perdix/detail/store_frame.hpp>

namespace perdix::detail {

struct HostSlot;

/// How a Writer reaches its stream: from kernels through the first three, from host threads through `host`.
struct WriterState {
  char* payload;
  RingControl* control;
  StreamSlot* slot;
  HostSlot* host;
  u32 stream;
  u8 shape;  // As in Places.
  Level level;
  Role role;
  Level lowest;

  /// The last four members, which as one word take one register.
  PERDIX_INLINE u32 settings() const {
    return shape | FrameTraits::tags_of(level, role) | static_cast<u32>(lowest) << 24;
  }
  PERDIX_INLINE Route device_route() const { return {{payload, settings()}, control, slot, stream}; }
  PERDIX_INLINE FrameTraits traits(FrameKind kind = FrameKind::text) const { return {kind, settings()}; }
};

}  // namespace perdix::detail
