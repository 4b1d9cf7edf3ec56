// Plain structs to and from bytes that need not be aligned.
#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>

namespace perdix::os {

/// The caller has checked that `bytes` holds a whole T.
template <class T>
  requires std::is_trivially_copyable_v<T>
T load(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  return value;
}

template <class T>
  requires std::has_unique_object_representations_v<T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace perdix::os
