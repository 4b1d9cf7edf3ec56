// The slow way, for a GPU on which perdix cannot start: its arrays are copied to the host, and read there. That takes
// only functions which every driver has, so it works in a build without CUDA too.
#pragma once

#include <perdix/error.hpp>

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "capi/captured_work.hpp"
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

/// As the edge of an array that is said to be on a GPU: it lies on the host for good, and is valid in order on its CUDA
/// stream.
constexpr int kLiesOnHost = 254;

/// Reads one call's arrays, and then does its work. If their CUDA stream is being captured, each replay does both.
/// Its functions throw Unreadable, and leave the graph sound.
class HostCopies {
 public:
  HostCopies(detail::ProducerCore* producer, std::span<const producer::Array> arrays);

  /// Whether the GPU of one of the arrays has a failure. If not, they all stay where they are.
  bool is_slow() const { return failure_ != nullptr; }
  /// Null unless the work goes into a graph.
  CapturedWork* graph() const { return graph_; }

  /// The result has its elements only while the work runs.
  producer::Array whole(const producer::Array& array) { return readable(array, false); }
  /// Of an array that is too large to be printed whole, it copies only the ends.
  producer::Array to_print(const producer::Array& array) { return readable(array, true); }

  /// The last call. For a graph, `work` has to own all that it needs but the copies, and must not call CUDA.
  void run(std::function<void()> work);
  /// The same for work that writes to that stream. It keeps its place among the replays that do.
  void run(detail::u32 stream, std::function<void()> work);

 private:
  struct Copy {
    std::unique_ptr<char[]> elements;  // NOLINT(*-avoid-c-arrays): a vector would first fill gigabytes with zeros.
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
  };

  producer::Array readable(const producer::Array& array, bool ends_suffice);
  bool is_replayed(const producer::Array& array) const;
  /// Calls `use` with a reader of that array's CUDA stream.
  void with_gpu(const producer::Array& array, const std::function<void(const GpuReader&)>& use) const;

  detail::ProducerCore* producer_;
  const std::string* failure_ = nullptr;
  producer::Array leader_;  // The work is done in order on its CUDA stream.
  CapturedWork* graph_ = nullptr;
  std::set<char*> page_locked_;
  std::shared_ptr<std::list<Copy>> copies_;
};

}  // namespace perdix::capi
