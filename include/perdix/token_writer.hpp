#pragma once

#include <perdix/detail/groups.hpp>
#include <perdix/detail/write_tokens.hpp>

#ifdef __CUDACC__
#include <perdix/detail/warp.cuh>
#endif

namespace perdix {
namespace detail {

struct TokenWriterAccess;

struct TokenWriterState {
  char* payload;
  RingControl* control;
  TokenRow* rows;
  u32 row_count;
  u32 shape;  // As in Places.

  PERDIX_INLINE Route route() const { return {{payload, shape}, control, &control->gate, 0}; }
  /// A row with no stream, if there is no such row or no token.
  PERDIX_INLINE TokenRow row_for(u64 row, long long token) const {
    const TokenRow found = row < row_count ? rows[row] : TokenRow{};
    return token >= 0 ? found : TokenRow{};
  }
};

}  // namespace detail

/// Emits a batch's tokens from kernels. Get one from `TokenBatch::writer()` and pass it by value. It looks up each
/// row's stream when it runs, so a CUDA graph that holds it follows the rows as they are handed on.
class TokenWriter {
 public:
  /// A writer of no batch: it emits nothing.
  TokenWriter() = default;

#ifdef __CUDACC__
  /// Adds a token to the row's stream. Lanes that call it together share one frame. False if the token was dropped,
  /// if it is negative, which stands for none, or if the row has no stream.
  PERDIX_ON_DEVICE bool emit(decltype(sizeof(0)) row, long long token) const {
    if (state_.control == nullptr) return false;
    const auto key = [&] { return detail::GroupKey{reinterpret_cast<detail::u64>(state_.control), 0}; };
    return detail::in_turns(detail::Warp(__activemask()), key, detail::kWarpLanes, [&](const detail::Warp& group) {
      return detail::write_tokens(group, state_.route(), state_.row_for(row, token), detail::to_token(token));
    });
  }
#endif

 private:
  friend struct detail::TokenWriterAccess;

  detail::TokenWriterState state_{nullptr, nullptr, nullptr, 0, 0};
};

namespace detail {

struct TokenWriterAccess {
  PERDIX_INLINE static const TokenWriterState& state(const TokenWriter& writer) { return writer.state_; }

  PERDIX_INLINE static TokenWriter make(const TokenWriterState& state) {
    TokenWriter writer;
    writer.state_ = state;
    return writer;
  }
};

}  // namespace detail
}  // namespace perdix
