// printf for kernels and host threads. It sends the format's id and the values; text is made when they are read.
#pragma once

#include <perdix/detail/print.hpp>

/// Calls below this level write nothing, and the levelled forms then compile to nothing:
/// `-DPERDIX_LOWEST_LEVEL=warning`.
#ifndef PERDIX_LOWEST_LEVEL
#define PERDIX_LOWEST_LEVEL trace
#endif

/// `PERDIX_PRINTF(out, format, ...)` writes one record at the level of `out`, a Writer. The format is a string literal,
/// and is checked against the arguments when it is compiled. Those are evaluated only if the level is enabled. The
/// result is as for `Writer::write`.
#define PERDIX_PRINTF(out, ...) PERDIX_DETAIL_PRINT(out, __VA_ARGS__)

/// The same, at a level of their own.
#define PERDIX_TRACE(out, ...) PERDIX_DETAIL_PRINT((out).with(::perdix::Level::trace), __VA_ARGS__)
#define PERDIX_DEBUG(out, ...) PERDIX_DETAIL_PRINT((out).with(::perdix::Level::debug), __VA_ARGS__)
#define PERDIX_INFO(out, ...) PERDIX_DETAIL_PRINT((out).with(::perdix::Level::info), __VA_ARGS__)
#define PERDIX_WARNING(out, ...) PERDIX_DETAIL_PRINT((out).with(::perdix::Level::warning), __VA_ARGS__)
#define PERDIX_ERROR(out, ...) PERDIX_DETAIL_PRINT((out).with(::perdix::Level::error), __VA_ARGS__)

#define PERDIX_DETAIL_PRINT(out, text, ...)                                                               \
  PERDIX_DETAIL_BEGIN                                                                                     \
  struct PerdixSite {                                                                                     \
    PERDIX_INLINE static constexpr const char* format() { return "" text; }                               \
    PERDIX_INLINE static constexpr const char* file() { return __FILE__; }                                \
    PERDIX_INLINE static constexpr unsigned line() { return __LINE__; }                                   \
  };                                                                                                      \
  const ::perdix::Writer perdix_out_ = (out);                                                             \
  PERDIX_DETAIL_END(                                                                                      \
      ::perdix::detail::WriterAccess::state(perdix_out_).level >= ::perdix::Level::PERDIX_LOWEST_LEVEL && \
      perdix_out_.enabled() && ::perdix::detail::print<PerdixSite>(perdix_out_ __VA_OPT__(, ) __VA_ARGS__))

// In a lambda `__func__` changes its meaning, but NVRTC has no statement expressions.
// clang-format off
#ifdef __CUDACC_RTC__
#define PERDIX_DETAIL_BEGIN ([&] {
#define PERDIX_DETAIL_END(...) return __VA_ARGS__; }())
#else
#define PERDIX_DETAIL_BEGIN (__extension__({
#define PERDIX_DETAIL_END(...) ::perdix::detail::result_of(__VA_ARGS__); }))
#endif
// clang-format on
