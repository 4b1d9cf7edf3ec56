// The slow way, for a GPU on which perdix cannot start: its arrays are copied to the host, and read there. That takes
// only functions which every driver has, so it works in a build without CUDA too.
#pragma once

#include <perdix/error.hpp>

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "producer/arrays_record.hpp"

namespace perdix::capi {

/// No kernel can read an array, and nor can the host.
class Unreadable : public Error {
 public:
  using Error::Error;
};

/// Why perdix cannot work on that GPU, with the remedy, or null. The first call starts the GPU's side, with the
/// producer's ring if one is given, and says what has failed. Later calls only remember. Throws if there is no such
/// GPU.
const std::string* gpu_failure(int device, detail::ProducerCore* producer);

/// Owns the copies that one call needs.
class HostCopies {
 public:
  explicit HostCopies(detail::ProducerCore* producer) : producer_(producer) {}

  // These give the array itself unless its GPU has a failure. A copy waits for the array's CUDA stream, and throws
  // Unreadable where that is being captured into a graph.
  producer::Array whole(const producer::Array& array) { return readable(array, false); }
  /// Of an array that is too large to be printed whole, it copies only the ends.
  producer::Array to_print(const producer::Array& array) { return readable(array, true); }

 private:
  struct Copy {
    std::unique_ptr<char[]> elements;  // NOLINT(*-avoid-c-arrays): a vector would first fill gigabytes with zeros.
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
  };

  producer::Array readable(const producer::Array& array, bool ends_suffice);

  detail::ProducerCore* producer_;
  std::list<Copy> copies_;
};

}  // namespace perdix::capi
