#include "capi/captured_work.hpp"

#include <algorithm>
#include <mutex>

#include "capi/any_driver.hpp"
#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/exit.hpp"
#include "ring/sequencer.hpp"

namespace perdix::capi {
namespace {

// As in cuda.h.
constexpr int kNotReady = 600;
constexpr int kRefusedInCapture = 900;
constexpr int kCapturedEvent = 907;
constexpr int kBufferId = 7;
constexpr unsigned kWithoutTiming = 2;
constexpr unsigned kExternalEvent = 1;
constexpr unsigned kNonBlocking = 1;

std::atomic<std::uint64_t> pieces_replayed = 0;

void replay_piece(void* work) noexcept {
  try {
    (*static_cast<std::function<void()>*>(work))();
  } catch (const std::exception& error) {
    producer::warn(std::string("a graph's replay cannot write: ") + error.what());
  }
  ++pieces_replayed;
}

/// Some drivers refuse to say while the CUDA stream that it was recorded on is being captured.
bool is_pending(int status) { return status == kNotReady || status == kRefusedInCapture || status == kCapturedEvent; }

/// An event that later launches do not record again. Null if there can be none.
void* copy_of_event(void* event) {
  void* side = nullptr;
  void* copy = nullptr;
  if (try_driver("cuStreamCreate", &side, kNonBlocking) != 0) return nullptr;
  if (try_driver("cuEventCreate", &copy, kWithoutTiming) == 0 &&
      (try_driver("cuStreamWaitEvent", side, event, 0U) != 0 || try_driver("cuEventRecord", copy, side) != 0)) {
    try_driver("cuEventDestroy_v2", std::exchange(copy, nullptr));
  }
  try_driver("cuStreamDestroy_v2", side);
  return copy;
}

}  // namespace

class CapturedWork::Mark final : public producer::QueuedWork {
 public:
  Mark(const CapturedWork& graph, void* event, void* copy) : graph_(graph), event_(event), copy_(copy) {}
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark() override {
    if (copy_ != nullptr) graph_.in_context([this] { try_driver("cuEventDestroy_v2", copy_); });
  }

  bool is_done() override {
    if (is_done_) return true;
    int status = 0;
    graph_.in_context([&] { status = try_driver("cuEventQuery", copy_ != nullptr ? copy_ : event_); });
    if (!is_pending(status)) is_done_ = true;
    return is_done_;
  }

 private:
  const CapturedWork& graph_;
  void* event_;
  void* copy_;
  std::atomic<bool> is_done_ = false;
};

CapturedWork::CapturedWork(const GpuReader& /*gpu*/) {
  call_driver("cuCtxGetCurrent", &context_);
  call_driver("cuMemHostAlloc", &witness_, std::size_t{1}, 0U);
  call_driver("cuPointerGetAttribute", &witness_id_, kBufferId, witness_);
  producer::finish_kernels_at_exit(nullptr);
}

CapturedWork* CapturedWork::of(const GpuReader& gpu) {
  struct All {
    std::mutex mutex;
    std::map<std::pair<std::uint64_t, CUstream_st*>, CapturedWork*> by_capture;
  };
  static auto* const all = new All;
  const std::optional<std::uint64_t> capture = gpu.capture();
  if (!capture) return nullptr;
  const std::scoped_lock held(all->mutex);
  CapturedWork*& work = all->by_capture[{*capture, gpu.cuda_stream()}];
  if (work == nullptr) work = new CapturedWork(gpu);
  return work;
}

char* CapturedWork::memory(const GpuReader& /*gpu*/, std::size_t bytes, std::set<char*>& taken) {
  constexpr std::size_t kSmallestBlock = 4096;
  auto block = std::find_if(blocks_.lower_bound(bytes), blocks_.end(),
                            [&](const auto& each) { return !taken.contains(each.second); });
  if (block == blocks_.end()) {
    char* made = nullptr;
    bytes = std::max(bytes, kSmallestBlock);
    call_driver("cuMemHostAlloc", &made, bytes, 0U);
    block = blocks_.emplace(bytes, made);
  }
  taken.insert(block->second);
  return block->second;
}

void CapturedWork::add(const GpuReader& gpu, std::function<void()> work) {
  void* event = nullptr;
  call_driver("cuEventCreate", &event, kWithoutTiming);
  auto kept = std::make_unique<std::function<void()>>(std::move(work));
  call_driver("cuLaunchHostFunc", gpu.cuda_stream(), &replay_piece, static_cast<void*>(kept.get()));
  std::ignore = kept.release();
  call_driver("cuEventRecordWithFlags", event, gpu.cuda_stream(), kExternalEvent);
  last_event_ = event;
}

void CapturedWork::in_context(const std::function<void()>& calls) const {
  int mode = kRelaxedCapture;
  if (try_driver("cuThreadExchangeStreamCaptureMode", &mode) != 0) return;
  std::uint64_t id = 0;
  if (try_driver("cuPointerGetAttribute", &id, kBufferId, witness_) == 0 && id == witness_id_ &&
      try_driver("cuCtxPushCurrent_v2", context_) == 0) {
    calls();
    void* popped = nullptr;
    try_driver("cuCtxPopCurrent_v2", &popped);
  }
  try_driver("cuThreadExchangeStreamCaptureMode", &mode);
}

producer::Work CapturedWork::mark() {
  void* const event = last_event_;
  if (event == nullptr) return nullptr;
  int status = 0;
  void* copy = nullptr;
  in_context([&] {
    status = try_driver("cuEventQuery", event);
    if (status == kNotReady) copy = copy_of_event(event);
  });
  return is_pending(status) ? std::make_shared<Mark>(*this, event, copy) : nullptr;
}

bool follow_replays(const detail::ProducerCore& producer, detail::u32 stream) {
  static std::atomic<std::uint64_t> stalled_at = UINT64_MAX;
  const std::set<producer::Replays*> graphs = producer.replays_of(stream);
  std::uint64_t seen = pieces_replayed;
  if (graphs.empty() || seen == stalled_at) return !graphs.empty();
  const producer::Marks marks = producer::mark_replays(graphs);
  os::Clock::time_point moved_at = os::Clock::now();
  producer::poll_until([&] {
    if (producer::are_done(marks)) return true;
    if (const std::uint64_t now = pieces_replayed; std::exchange(seen, now) != now) moved_at = os::Clock::now();
    if (os::Clock::now() - moved_at < ring::Sequencer::kTimeout) return false;
    stalled_at = seen;
    return true;
  });
  return true;
}

}  // namespace perdix::capi
