#include "statistics/workspaces.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "producer/cuda_context.hpp"

namespace perdix::statistics {
namespace {

using producer::CudaContext;

/// Where kernels run one after another, and so can share a workspace.
struct Lane {
  u64 context;
  u64 capture;  // 0 outside a graph.
  u64 cuda_stream;

  bool operator==(const Lane&) const = default;
};

struct Spare {
  Workspace* workspace;
  Lane lane;
  producer::Work last_use;  // Null if no other lane can ever have it.
};

struct Spares {
  std::mutex mutex;
  std::list<Spare> all;  // The last that was used comes first.
};

Spares& spares() {
  static auto* const kSpares = new Spares;  // Threads can be at work during the exit.
  return *kSpares;
}

Lane lane_of(const CudaContext& context, CUstream_st* cuda_stream) {
  if (const std::optional<u64> id = detail::driver::stream_id(cuda_stream)) return {context.id(), 0, *id};
  cudaStreamCaptureStatus status{};
  unsigned long long capture = 0;
  detail::check(cudaStreamGetCaptureInfo(cuda_stream, &status, &capture), "cudaStreamGetCaptureInfo");
  return {context.id(), capture + 1, reinterpret_cast<u64>(cuda_stream)};
}

Workspace* take_spare(Lane lane) {
  const std::scoped_lock held(spares().mutex);
  std::list<Spare>& all = spares().all;
  auto found = std::ranges::find(all, lane, &Spare::lane);
  if (found == all.end()) {
    found = std::ranges::find_if(all, [&](const Spare& each) {
      return each.lane.context == lane.context && each.last_use && each.last_use->is_done();
    });
  }
  if (found == all.end()) return nullptr;
  Workspace* const workspace = found->workspace;
  all.erase(found);
  return workspace;
}

Workspace* make_workspace(CudaContext& context) {
  const CudaContext::Use use(context);
  Workspace* const workspace = context.allocate<Workspace>(1).data();
  const CudaStream own;
  detail::check(cudaMemsetAsync(workspace, 0, sizeof *workspace, own.get()), "cudaMemsetAsync");
  own.synchronize();
  return workspace;
}

producer::Work mark_if_possible(CudaContext& context, CUstream_st* cuda_stream) try {
  const CudaContext::Use use(context);
  return use ? context.mark_stream(cuda_stream) : nullptr;
} catch (const Error&) {
  return nullptr;
}

}  // namespace

std::shared_ptr<Workspace> borrow_workspace(CUstream_st* cuda_stream) {
  CudaContext& context = CudaContext::current();
  const Lane lane = lane_of(context, cuda_stream);
  Workspace* const spare = take_spare(lane);
  const auto give_back = [&context, lane, cuda_stream](Workspace* workspace) {
    // The default CUDA stream is never destroyed, and so its workspace is never left over.
    const bool stays = lane.capture != 0 || cuda_stream == nullptr;
    producer::Work last_use = stays ? nullptr : mark_if_possible(context, cuda_stream);
    const std::scoped_lock held(spares().mutex);
    spares().all.push_front({workspace, lane, std::move(last_use)});
  };
  return {spare != nullptr ? spare : make_workspace(context), give_back};
}

}  // namespace perdix::statistics
