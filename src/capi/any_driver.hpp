// Calls to functions that every driver has, with no CUDA runtime. The arguments' types make the signature.
#pragma once

#include <perdix/error.hpp>

#include <string>

#include "os/nvidia.hpp"

namespace perdix::capi {

// As in cuda.h, which a build without CUDA lacks.
constexpr int kNotFound = 500;
constexpr int kRelaxedCapture = 2;

template <class... Arguments>
int try_driver(const char* symbol, Arguments... arguments) noexcept {
  auto* const function = os::nvidia::find<int(Arguments...)>(symbol);
  return function != nullptr ? function(arguments...) : kNotFound;
}

/// The driver has refused a call.
class DriverError : public Error {
 public:
  using Error::Error;
};

inline void check_driver(int status, const char* symbol) {
  if (status == 0) return;
  const char* name = nullptr;
  try_driver("cuGetErrorName", status, &name);
  throw DriverError(std::string(symbol) + " gave " + (name != nullptr ? name : "error " + std::to_string(status)));
}

template <class... Arguments>
void call_driver(const char* symbol, Arguments... arguments) {
  check_driver(try_driver(symbol, arguments...), symbol);
}

}  // namespace perdix::capi
