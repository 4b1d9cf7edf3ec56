#include <perdix/global.hpp>
#include <perdix/producer.hpp>
#include <perdix/tokens.hpp>

#include "producer/global_kernels.hpp"

namespace perdix {

Writer Stream::writer() const { return detail::WriterAccess::make(state_); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): not with CUDA.
TokenWriter TokenBatch::writer() { return {}; }

Writer producer::serve_kernels(const Stream& stream) { return stream.writer(); }
void producer::stop_following_resets() {}
void producer::withdraw_from_kernels() noexcept {}

detail::GlobalUser::GlobalUser(FindGlobals /*find_globals*/) noexcept {}
detail::GlobalUser::~GlobalUser() = default;

}  // namespace perdix
