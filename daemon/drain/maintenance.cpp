#include "daemon/drain/maintenance.hpp"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <future>

#include "daemon/common/log.hpp"
#include "os/process.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;

namespace {

constexpr auto kFailureLogInterval = 10s;
constexpr auto kLoadSampleTime = 1s;
constexpr double kLowLoadBytesPerSecond = 8 << 20;
constexpr u64 kBytesPerRecord = 32;  // What a record costs beside its text, roughly.
constexpr int kLowestPriority = 19;

/// A draft must never be what fills the disk.
bool has_room_for_draft(const os::Path& root) {
  struct statvfs disk{};
  return statvfs(root.c_str(), &disk) != 0 || u64{disk.f_bavail} * disk.f_frsize >= 2 * history::kSegmentBytes;
}

/// A thread cannot take its priority back, and must hold no lock that another wants while it is starved. So the work
/// gets a thread of its own.
bool run_at_low_priority(const std::function<bool()>& work) {
  std::packaged_task<bool()> task(work);
  os::background_thread("compress", [&] {
    setpriority(PRIO_PROCESS, os::thread_id(), kLowestPriority);
    task();
  }).join();
  return task.get_future().get();
}

}  // namespace

SyncThread::SyncThread(history::Store& store) : store_(store) {
  thread_ = os::background_thread("sync", [this] {
    os::Clock::time_point quiet_until;
    store_.syncer().run([&](const std::string& failure) {
      if (os::Clock::now() < quiet_until) return;
      quiet_until = os::Clock::now() + kFailureLogInterval;
      log::error(failure + "; recent output may not be on the disk");
    });
  });
}

SyncThread::~SyncThread() {
  store_.syncer().stop();
  thread_.join();
}

CompressionThread::CompressionThread(history::Store& store, Drain& drain) : store_(store), drain_(drain) {
  thread_ = os::background_thread("upkeep", [this] { run(); });
}

CompressionThread::~CompressionThread() {
  cancelled_ = true;
  store_.compression_queue().close();
  thread_.join();
}

bool CompressionThread::is_load_low() {
  const detail::Count count = store_.counters().stored;
  const u64 stored = count.bytes + count.records * kBytesPerRecord;
  const os::Clock::time_point now = os::Clock::now();
  const std::chrono::duration<double> time = now - std::exchange(looked_at_, now);
  return static_cast<double>(stored - std::exchange(stored_then_, stored)) <= kLowLoadBytesPerSecond * time.count();
}

void CompressionThread::run() {
  history::CompressionQueue& queue = store_.compression_queue();
  while (queue.await_item()) {
    is_load_low();
    if (!queue.pause(kLoadSampleTime)) return;
    while (!cancelled_ && is_load_low()) {
      const auto item = queue.take();
      if (!item) break;
      const auto [producer, number, edition] = *item;
      compress({store_.root(), producer, number, edition});
    }
  }
}

void CompressionThread::compress(const history::SegmentName& name) {
  if (!has_room_for_draft(name.root)) return;
  const std::scoped_lock alone(store_.compression_queue().rewriting());
  try {
    history::Compression compression(name);
    if (!run_at_low_priority([&] { return compression.write(cancelled_); })) return;
    drain_.call([] {});  // It confirms the claim, and this may have taken long.
    drain_.post([&store = store_, name, bytes = compression.publish()] { store.keep_compressed(name, bytes); });
  } catch (const std::exception& error) {
    // Most often the segment has just expired. Otherwise it stays as it is, and the next daemon tries again.
    if (access(name.path().c_str(), F_OK) == 0)
      log::warn(std::string(error.what()) + "; the segment stays uncompressed");
  }
}

}  // namespace perdix::daemon
