#pragma once

#include <cstddef>
#include <utility>

#include "os/fd.hpp"

namespace perdix::os {

/// A shared, writable mapping of a file. A forked child does not inherit it.
class Mapping {
 public:
  Mapping(const Fd& file, std::size_t size, std::size_t offset = 0);
  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  ~Mapping();

  char* data() const { return data_; }
  std::size_t size() const { return size_; }

  /// Another mapping of the same file, from the page at `start`, which some mapping holds. It needs no descriptor.
  static Mapping again(char* start, std::size_t size);

  /// Lets go of the file but keeps the addresses valid, as zeros, for threads that may still be using them.
  void disconnect();

 private:
  Mapping(char* data, std::size_t size) : data_(data), size_(size) {}

  char* data_;
  std::size_t size_;
};

}  // namespace perdix::os
