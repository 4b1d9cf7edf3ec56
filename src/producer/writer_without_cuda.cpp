#include <perdix/producer.hpp>

namespace perdix {

Writer Stream::writer() const { return detail::WriterAccess::make(state_); }

}  // namespace perdix
