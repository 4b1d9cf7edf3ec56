#pragma once

#include <stdexcept>

namespace perdix {

/// The base of everything that perdix throws. `what()` is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace perdix
