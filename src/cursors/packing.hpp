// Values to and from the bytes of a cursor's file. A type takes part by listing its fields in a `serialize`. Changing
// such a list changes the file's format, unless the type is stored under its layout (layout.hpp).
#pragma once

#include <perdix/error.hpp>

#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>
#include <string>

namespace perdix::cursors {

template <class... Values>
std::string pack(const Values&... values) {
  std::ostringstream bytes;
  cereal::PortableBinaryOutputArchive{bytes}(values...);
  return std::move(bytes).str();
}

/// `bytes` are trusted to come from `pack`: the file's checksum vouches for them.
template <class... Values>
void unpack(std::string bytes, Values&... values) {
  std::istringstream input(std::move(bytes));
  try {
    cereal::PortableBinaryInputArchive{input}(values...);
  } catch (const cereal::Exception&) {
    throw Error("a cursor's file lacks a part");
  }
}

}  // namespace perdix::cursors
