#pragma once

#include <perdix/detail/writer_state.hpp>
#include <perdix/level.hpp>

#ifdef __CUDACC__
#include <perdix/detail/write_from_device.cuh>
#endif
#ifndef __CUDACC_RTC__
#include <string_view>
#endif

namespace perdix {
namespace detail {

struct WriterAccess;

#ifndef __CUDACC_RTC__
bool write_from_host(const WriterState& writer, const char* data, u64 length) noexcept;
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
