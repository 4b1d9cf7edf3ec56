#pragma once

#include <cstddef>
#include <utility>

#include "os/fd.hpp"

namespace perdix::os {

/// A shared, writable mapping of a whole file. A forked child does not inherit it.
class Mapping {
 public:
  Mapping(const Fd& file, std::size_t size);
  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  char* data() const { return data_; }
  std::size_t size() const { return size_; }

  /// Lets go of the file but keeps the addresses valid, as zeros, for threads that may still be using them.
  void disconnect();

 private:
  char* data_;
  std::size_t size_;
};

}  // namespace perdix::os
