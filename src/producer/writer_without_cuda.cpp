#include <perdix/producer.hpp>
#include <perdix/tokens.hpp>

namespace perdix {

Writer Stream::writer() const { return detail::WriterAccess::make(state_); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): not with CUDA.
TokenWriter TokenBatch::writer() { return {}; }

}  // namespace perdix
