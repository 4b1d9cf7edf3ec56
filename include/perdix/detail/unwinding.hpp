#pragma once

#include <exception>
#include <string_view>

namespace perdix::detail {

/// Tells whether an exception that was thrown after this was made is unwinding the stack.
class Unwinding {
 public:
  /// `reason` if there is one, and otherwise the exception, if there is one.
  std::string_view reason_for_closing(std::string_view reason) const noexcept {
    return reason.empty() && std::uncaught_exceptions() > exceptions_ ? "closed by an exception" : reason;
  }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace perdix::detail
