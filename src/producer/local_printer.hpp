#pragma once

#include <vector>

#include "ring/assembler.hpp"
#include "ring/ring_set.hpp"

namespace perdix::producer {

/// Stands in for a daemon that cannot be had: it reads the producer's own rings and prints their text.
class LocalPrinter {
 public:
  void add(const ring::Pages& pages);

  /// Prints some of what is there, and says how long to wait for the ring's event before calling again.
  os::Timeout print();

 private:
  static constexpr std::size_t kMostHeldBytes = std::size_t{64} << 20;

  ring::RingSet rings_;
  ring::Assembler assembler_{kMostHeldBytes};
  std::vector<char> buffer_ = std::vector<char>(detail::kLargestFrame);
};

}  // namespace perdix::producer
