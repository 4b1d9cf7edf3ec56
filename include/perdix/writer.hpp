#pragma once

#include <perdix/detail/write_records.hpp>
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
  char* payload;
  RingControl* control;
  StreamSlot* slot;
  HostSlot* host;
  u32 stream;
  u8 shape;
  Level level;
  Role role;
  Level lowest;

  /// The last four members, which as one word take one register.
  PERDIX_INLINE u32 settings() const { return shape | FrameTraits::tags_of(level, role) | static_cast<u32>(lowest) << 24; }
  PERDIX_INLINE Route device_route() const { return {{payload, settings()}, control, slot, stream}; }
  PERDIX_INLINE FrameTraits traits(FrameKind kind = FrameKind::text) const { return {kind, settings()}; }
};

#ifndef __CUDACC_RTC__
bool write_from_host(const WriterState& writer, const char* data, u64 length) noexcept;
#endif

#ifdef __CUDACC__
/// Calls `write` for each group of the lanes that are here together: those with the same stream, level and role, and
/// the same `format`. Each writes a record of `record_bytes`, or 0 if only the running program knows.
template <class Attempt, class Write>
__device__ __forceinline__ bool in_groups(const WriterState& writer, u64 format, u32 record_bytes, u32 shape, const Attempt& attempt, const Write& write) {
  if (writer.slot == nullptr) return false;
  const auto key_with = [&](u64 format) {
    const u32 tags = afresh(writer.settings()) & FrameTraits::kTags;
    return GroupKey{reinterpret_cast<u64>(writer.slot) ^ afresh(format), (tags << 16 | tags << 12) ^ afresh(writer.stream)};
  };
  const Route route = writer.device_route();
  const u32 here = __activemask();
  if (here == ~0U) {
    if (same_as(WholeWarp(), 0, key_with(format ^ u64{shape} << 48)) == ~0U && attempt(WholeWarp(), route)) return true;
  } else if (here == lowest_of(here)) {
    if (attempt(LoneLane(), route)) return true;
  }
  return in_turns(Warp(here), [&] { return key_with(format); }, lanes_in_a_frame(route.ring, record_bytes), [&](const Warp& group) { return write(group, route); });
}

template <class Held>
__device__ __forceinline__ bool write_held_from_device(const WriterState& writer, FrameTraits traits, const Format& format, const Held& held) {
  return in_groups(writer, format.id, held.bytes(), 0,
    [&](const auto& group, const Route& route) { return count_bits(group.mask()) <= lanes_in_a_frame(route.ring, held.bytes()) && write_held<Asking::once>(group, route, traits, format, held); },
    [&](const Warp& group, const Route& route) { return write_held(group, route, traits, format, held); });
}

__device__ __forceinline__ bool write_from_device(const WriterState& writer, const char* data, u64 length) {
  const Bytes record{data, length};
  const u32 own = smaller(length, 241);
  return in_groups(writer, 0, 0, own, [&](const auto& group, const Route& route) {
    return own <= 240 && try_equal_records(group, route, writer.traits(), Bytes{data, own});
  }, [&](const Warp& group, const Route& route) {
    return write_records(group, route, writer.traits(), group.mask(), record);
  });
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

  detail::WriterState state_{nullptr, nullptr, nullptr, nullptr, 0, 0, Level::info, Role::none, Level::trace};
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
