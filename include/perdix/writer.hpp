#pragma once

#include <perdix/detail/write_full_warp.hpp>
#include <perdix/level.hpp>

#ifdef __CUDACC__
#include <perdix/detail/warp.cuh>
#endif
#ifndef __CUDACC_RTC__
#include <string_view>
#endif

namespace perdix {
namespace detail {

struct HostSlot;
struct WriterAccess;

/// How a Writer reaches its stream: from kernels through the first three, from host threads through `host`.
struct WriterState {
  char* pages;
  RingControl* control;
  StreamSlot* slot;
  HostSlot* host;
  u32 stream;
  u8 capacity_bits : 7;
  u8 is_resident : 1;
  Level level;
  Role role;
  Level lowest;

  PERDIX_INLINE Route device_route() const {
    return {{pages, u64{1} << capacity_bits}, control, slot, stream, is_resident != 0};
  }
  PERDIX_INLINE FrameTraits traits() const { return {FrameKind::text, level, role, 0}; }
};

#ifndef __CUDACC_RTC__
bool write_from_host(const WriterState& writer, const char* data, u64 length) noexcept;
#endif

#ifdef __CUDACC__
__device__ __forceinline__ u32 tags_of(const WriterState& writer) {
  return writer.stream << 8 | static_cast<u32>(writer.level) << 4 | static_cast<u32>(writer.role);
}

/// Lanes that arrive together share a frame if they share a stream, a level and a role.
__device__ __forceinline__ u32 peers_of(const WriterState& writer, u32 active) {
  return __match_any_sync(active, reinterpret_cast<u64>(writer.slot)) & __match_any_sync(active, tags_of(writer));
}

/// Whether a full warp has one such group, whose records suit write_full_warp.
__device__ __forceinline__ bool is_even(const Warp& warp, const WriterState& writer, const char* data, u64 length) {
  const auto slot = reinterpret_cast<u64>(writer.slot);
  const u64 rest = join(tags_of(writer), static_cast<u32>(length));
  const u64 differences = (warp.broadcast(slot, 0) ^ slot) | (warp.broadcast(rest, 0) ^ rest);
  return warp.ballot(differences != 0 || !suits_full_warp(writer.device_route().ring, data, length)) == 0;
}

__device__ __forceinline__ bool write_from_device(const WriterState& writer, const char* data, u64 length) {
  if (writer.slot == nullptr) return false;
  const u32 active = __activemask();
  const u64 clock_offset = load_relaxed(writer.control->clock_offset);
  if ((active & (active - 1)) == 0) {
    const LoneLane lone(clock_offset);
    return write_records(lone, lone, writer.device_route(), writer.traits(), 1, data, length);
  }
  if (const Warp full(~0U, clock_offset); active == ~0U && is_even(full, writer, data, length)) {
    return write_full_warp(full, writer.device_route(), writer.traits(), data, length);
  }
  const u32 peers = peers_of(writer, active);
  const Warp all(active, clock_offset);
  return write_records(all, all.only(peers), writer.device_route(), writer.traits(), peers, data, length);
}
#endif

}  // namespace detail

/// Writes records into one stream, from kernels and from host threads. Get one from `Stream::writer()` and pass it by
/// value. Any number of threads may use it at once, and it stays safe to use after its stream has closed.
class Writer {
 public:
  /// A writer of no stream: it writes nothing, and says so.
  Writer() = default;

  /// A writer of the same stream whose records have this level. The default is `Level::info`.
  /// A value that is out of range counts as `Level::error`, or for a role as `Role::none`.
  [[nodiscard]] PERDIX_INLINE Writer with(Level level) const {
    Writer changed = *this;
    changed.state_.level = level < Level::error ? level : Level::error;
    return changed;
  }

  /// A writer of the same stream whose records have this role.
  [[nodiscard]] PERDIX_INLINE Writer with(Role role) const {
    Writer changed = *this;
    changed.state_.role = role <= Role::assistant ? role : Role::none;
    return changed;
  }

  /// False if its level is below `ProducerOptions::lowest_level`, so that it writes nothing.
  [[nodiscard]] PERDIX_INLINE bool enabled() const { return state_.level >= state_.lowest; }

  /// Writes one record of any length, adding no newline. False if it was dropped, if its level is not enabled, or if
  /// the stream has closed.
  PERDIX_INLINE bool write(const void* data, decltype(sizeof(0)) length) const {
    if (!enabled()) return false;
#ifdef __CUDA_ARCH__
    return detail::write_from_device(state_, static_cast<const char*>(data), length);
#else
    return detail::write_from_host(state_, static_cast<const char*>(data), length);
#endif
  }

  /// Writes a NUL-terminated string.
  PERDIX_INLINE bool write(const char* text) const {
    detail::u64 length = 0;
    while (text[length] != '\0') ++length;
    return write(text, length);
  }

#ifndef __CUDACC_RTC__
  bool write(std::string_view text) const { return write(text.data(), text.size()); }
#endif

 private:
  friend struct detail::WriterAccess;

  detail::WriterState state_{nullptr, nullptr, nullptr, nullptr, 0, 0, 0, Level::info, Role::none, Level::trace};
};

namespace detail {

struct WriterAccess {
  PERDIX_INLINE static const WriterState& state(const Writer& writer) { return writer.state_; }

  PERDIX_INLINE static Writer make(const WriterState& state) {
    Writer writer;
    writer.state_ = state;
    return writer;
  }
};

}  // namespace detail
}  // namespace perdix
