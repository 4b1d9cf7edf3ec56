#include <perdix/global.hpp>
#include <perdix/producer.hpp>
#include <perdix/tokens.hpp>

#include "os/nvidia.hpp"
#include "producer/batch.hpp"
#include "producer/global_kernels.hpp"
#include "producer/launching.hpp"

namespace perdix {

// Until the program has started CUDA, nothing suggests that it has kernels.

Writer Stream::writer() const {
  // The stream does not fail, since host threads may be all that use this.
  if (core_ != nullptr && os::nvidia::has_started()) core_->report_unreachable(0, producer::kBuiltWithoutCuda);
  return detail::WriterAccess::make(state_);
}

TokenWriter TokenBatch::writer() {
  if (core_ && os::nvidia::has_started()) core_->report_unreachable(producer::kBuiltWithoutCuda);
  return {};
}

Writer producer::serve_kernels(const Stream& stream) { return stream.writer(); }
void producer::stop_following_resets() {}
void producer::withdraw_from_kernels() noexcept {}

detail::GlobalUser::GlobalUser(FindGlobals /*find_globals*/) noexcept {}
detail::GlobalUser::~GlobalUser() = default;

}  // namespace perdix
