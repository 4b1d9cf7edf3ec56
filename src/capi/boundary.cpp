#include "capi/boundary.hpp"

#include <array>
#include <cstdio>

namespace perdix::capi {
namespace {

// Not a string: reporting a lack of memory must not need any.
thread_local std::array<char, 2048> last_error;

}  // namespace

void set_last_error(const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
}

void give(const void* value, std::size_t size, void* buffer, std::size_t capacity, const char* name) {
  if (capacity < size) {
    throw Error("the " + std::string(name) + " needs " + std::to_string(size) + " bytes, and there is room for " +
                std::to_string(capacity));
  }
  std::memcpy(given(buffer, name), value, size);
}

}  // namespace perdix::capi

const char* perdix_version() { return PERDIX_VERSION; }

const char* perdix_last_error() { return perdix::capi::last_error.data(); }
