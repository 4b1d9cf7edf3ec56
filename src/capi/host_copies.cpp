#include "capi/host_copies.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "capi/any_driver.hpp"
#include "capi/array.hpp"
#include "capi/gpu.hpp"
#include "capi/gpu_reader.hpp"
#include "format/arrays.hpp"
#include "format/element_type.hpp"
#include "producer/console.hpp"
#include "producer/core.hpp"

namespace perdix::capi {
namespace {

struct GpuStarts {
  std::mutex mutex;
  std::map<std::pair<int, const detail::ProducerCore*>, const std::string*> failures;  // Producers are never destroyed.
  std::set<std::string> causes;
};

/// A dimension of what is copied. The steps are in bytes.
struct CopiedAxis {
  std::int64_t extent;
  std::int64_t step_there;
  std::int64_t step_here;
};

// NOLINTNEXTLINE(misc-no-recursion)
void spread(const char* from, char* to, std::span<const CopiedAxis> axes, std::int64_t element_bytes) {
  if (axes.empty()) return static_cast<void>(std::memcpy(to, from, element_bytes));
  const CopiedAxis& outer = axes.back();
  for (std::int64_t index = 0; index < outer.extent; ++index) {
    spread(from + (index * outer.step_there), to + (index * outer.step_here), axes.first(axes.size() - 1),
           element_bytes);
  }
}

/// Gathers elements from a GPU, at once or in each replay of a graph. A copy costs as much as some tens of KiB do, so
/// it reads across small gaps.
class Gatherer {
 public:
  /// A graph's scratch memory is none of `taken`.
  Gatherer(const GpuReader& gpu, std::int64_t element_bytes, CapturedWork* graph, const std::set<char*>& taken)
      : gpu_(gpu), element_bytes_(element_bytes), graph_(graph), taken_(taken) {}

  /// The axes have the shortest step there first, and no step is negative.
  void gather(std::uintptr_t from, char* to, std::span<CopiedAxis> axes) {  // NOLINT(misc-no-recursion): it halves.
    constexpr std::int64_t kMaxScratchBytes = 4 << 20;
    constexpr std::int64_t kBytesWorthACopy = 32 << 10;
    while (!axes.empty() && axes.back().extent == 1) axes = axes.first(axes.size() - 1);
    std::int64_t span = element_bytes_;
    std::int64_t elements = 1;
    bool is_alike = true;
    for (const CopiedAxis& axis : axes) {
      is_alike = is_alike && axis.step_there == span && axis.step_here == span;
      span += (axis.extent - 1) * axis.step_there;
      elements *= axis.extent;
    }
    if (is_alike) return copy(to, from, span);
    if (span <= kMaxScratchBytes && span / elements <= kBytesWorthACopy) {
      char* const scratch = scratch_of(span);
      copy(scratch, from, span);
      const auto work = [scratch, to, kept = std::vector(axes.begin(), axes.end()), bytes = element_bytes_] {
        spread(scratch, to, kept, bytes);
      };
      return graph_ != nullptr ? graph_->add(gpu_, work) : work();
    }
    CopiedAxis& outer = axes.back();
    const std::int64_t extent = outer.extent;
    const std::int64_t half = outer.extent = extent / 2;
    gather(from, to, axes);
    outer.extent = extent - half;
    gather(from + (half * outer.step_there), to + (half * outer.step_here), axes);
    outer.extent = extent;
  }

 private:
  void copy(char* to, std::uintptr_t from, std::size_t bytes) const {
    gpu_.queue_copy(to, from, bytes);
    if (graph_ == nullptr) gpu_.wait();
  }

  char* scratch_of(std::size_t bytes) {
    if (std::set<char*> taken = taken_; graph_ != nullptr) return graph_->memory(gpu_, std::bit_ceil(bytes), taken);
    scratch_.resize(bytes);
    return scratch_.data();
  }

  const GpuReader& gpu_;
  std::int64_t element_bytes_;
  CapturedWork* graph_;
  const std::set<char*>& taken_;
  std::vector<char> scratch_;
};

/// In elements.
std::vector<std::int64_t> strides_of(const producer::Array& array) {
  std::vector<std::int64_t> strides(array.strides.begin(), array.strides.end());
  if (!strides.empty()) return strides;
  strides.resize(array.shape.size(), 1);
  for (std::size_t axis = strides.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * array.shape[axis];
  return strides;
}

bool is_too_large_to_print(const producer::Array& array) {
  double elements = 1;
  for (const std::int64_t extent : array.shape) elements *= static_cast<double>(extent);
  return elements > format::kMaxElements;
}

}  // namespace

const std::string* gpu_failure(int device, detail::ProducerCore* producer) {
  static auto* const starts = new GpuStarts;  // Never destroyed: threads can print while the process exits.
  std::unique_lock held(starts->mutex);
  if (const auto found = starts->failures.find({device, producer}); found != starts->failures.end()) {
    return found->second;
  }
  held.unlock();  // Starting waits for the GPU.
  const std::optional<std::string> failure = start_gpu(device, producer);
  held.lock();
  const std::string* cause = nullptr;
  if (failure) {
    const auto [place, is_new] = starts->causes.insert(*failure);
    cause = &*place;
    if (is_new) producer::warn("arrays on the GPU are read the slow way, which waits for it, because " + *cause);
  }
  return starts->failures.try_emplace({device, producer}, cause).first->second;
}

HostCopies::HostCopies(detail::ProducerCore* producer, std::span<const producer::Array> arrays) : producer_(producer) {
  for (const producer::Array& array : arrays) {
    if (!array.is_on_gpu() || is_slow()) continue;
    failure_ = gpu_failure(array.device, producer);
    leader_ = array;
  }
  if (!is_slow()) return;
  copies_ = std::make_shared<std::list<Copy>>();
  for (const producer::Array& array : arrays) {
    if (!array.is_on_gpu() || is_replayed(array)) continue;
    with_gpu(array, [&](const GpuReader& gpu) {
      CapturedWork* const graph = CapturedWork::of(gpu);
      if (graph == nullptr) return;
      if (graph_ != nullptr) throw DriverError("one call has arrays on two CUDA streams");
      graph_ = graph;
      leader_ = array;
    });
  }
}

bool HostCopies::is_replayed(const producer::Array& array) const {
  return graph_ != nullptr && array.device == leader_.device && array.cuda_stream == leader_.cuda_stream;
}

void HostCopies::with_gpu(const producer::Array& array, const std::function<void(const GpuReader&)>& use) const {
  bool is_in_graph = false;
  try {
    const GpuReader gpu(array.device, array.cuda_stream);
    is_in_graph = gpu.capture().has_value();
    use(gpu);
  } catch (const DriverError& error) {
    throw Unreadable(std::string("the host cannot copy from the GPU") +
                     (is_in_graph ? " within a CUDA graph (" : " (") + error.what() +
                     "), and no kernel can read arrays there, because " + *failure_);
  }
}

void HostCopies::run(std::function<void()> work) {
  if (graph_ != nullptr) {
    return with_gpu(leader_, [&](const GpuReader& gpu) { graph_->add(gpu, [copies = copies_, work] { work(); }); });
  }
  // Even with nothing to copy, it comes after the replays that are queued there.
  if (is_slow()) with_gpu(leader_, &GpuReader::wait);
  work();
}

void HostCopies::run(detail::u32 stream, std::function<void()> work) {
  if (graph_ != nullptr) producer_->expect_replays(stream, *graph_);
  if (graph_ == nullptr && is_slow()) follow_replays(*producer_, stream);
  run(std::move(work));
}

producer::Array HostCopies::readable(const producer::Array& array, bool ends_suffice) {
  if (!is_slow() || (!array.is_on_gpu() && graph_ == nullptr)) return array;

  const std::int64_t bytes = format::ElementType(array.code, array.bits).bytes();
  Copy& copy = copies_->emplace_back(Copy{nullptr, {array.shape.begin(), array.shape.end()}, strides_of(array)});
  if (array.edge == kLiesOnHost) return {array.data, producer::Array::kHost, array.code, array.bits, copy.shape};
  const bool is_cut = ends_suffice && array.edge == 0 && is_too_large_to_print(array);
  const bool is_empty = std::ranges::find(array.shape, 0) != array.shape.end();

  // The copy keeps the order that the dimensions have in memory, so that a transposed array takes one call.
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < copy.shape.size() && !is_empty; ++axis) order.push_back(axis);
  std::ranges::sort(order, {}, [&](std::size_t axis) { return std::abs(copy.strides[axis]); });
  std::vector<CopiedAxis> axes;
  auto lowest = reinterpret_cast<std::uintptr_t>(array.data);
  std::int64_t first = 0;  // Where the array's first element lies in the copy.
  std::int64_t size = bytes;
  for (const std::size_t axis : order) {
    constexpr std::int64_t kEnd = kEdgeItems + 1;  // With one more than is printed, the copy is seen to be cut.
    const std::int64_t extent = copy.shape[axis];
    const std::int64_t stride = copy.strides[axis];
    const std::int64_t kept = copy.shape[axis] = is_cut ? std::min(extent, 2 * kEnd) : extent;
    if (stride == 0 || extent == 1) continue;
    const std::int64_t step = std::abs(stride) * bytes;
    axes.push_back({kept == extent ? extent : kEnd, step, size});
    if (kept != extent) axes.push_back({2, step * (extent - kEnd), size * kEnd});
    if (stride < 0) lowest -= step * (extent - 1);
    if (stride < 0) first += size * (kept - 1);
    copy.strides[axis] = (stride < 0 ? -size : size) / bytes;
    size *= kept;
  }
  std::ranges::sort(axes, {}, &CopiedAxis::step_there);

  char* elements = nullptr;
  if (!is_replayed(array)) {
    copy.elements = std::make_unique_for_overwrite<char[]>(size);  // NOLINT(*-avoid-c-arrays)
    elements = copy.elements.get();
  }
  if (array.is_on_gpu()) {
    with_gpu(array, [&](const GpuReader& gpu) {
      CapturedWork* const graph = is_replayed(array) ? graph_ : nullptr;
      if (graph != nullptr) elements = graph->memory(gpu, size, page_locked_);
      if (!is_empty) Gatherer(gpu, bytes, graph, page_locked_).gather(lowest, elements, axes);
    });
  } else if (!is_empty) {
    spread(reinterpret_cast<const char*>(lowest), elements, axes, bytes);
  }
  return {.data = elements + first,
          .code = array.code,
          .bits = array.bits,
          .shape = copy.shape,
          .strides = copy.strides,
          .edge = is_cut ? kEdgeItems : array.edge};
}

}  // namespace perdix::capi
