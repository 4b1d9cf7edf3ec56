#include "history/syncer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace perdix::history {
namespace {

// Half of the second that is promised. The other half is the disk's.
constexpr std::chrono::milliseconds kSyncInterval{500};
constexpr std::chrono::seconds kSlowSync{1};
constexpr u64 kBulkyBytes = u64{4} << 20;

}  // namespace

void Syncer::note_file(const os::Path& path, u64 bytes, std::weak_ptr<os::Fd> open) {
  note(path.native(), {os::Clock::now(), bytes, false, std::move(open)});
}

void Syncer::note_folder(const os::Path& path) { note(path.native(), {os::Clock::now(), 0, true}); }

void Syncer::note(const std::string& path, Entry entry) {
  const std::scoped_lock held(mutex_);
  if (!waiting_since_) changed_.notify_one();
  waiting_since_ = std::min(entry.since, waiting_since_.value_or(entry.since));
  Entry& kept = waiting_.try_emplace(path, Entry{entry.since, 0, entry.is_folder}).first->second;
  kept.since = std::min(kept.since, entry.since);
  kept.bytes += entry.bytes;
  if (!entry.open.expired()) kept.open = std::move(entry.open);
}

void Syncer::forget(const os::Path& path) {
  const std::scoped_lock held(mutex_);
  waiting_.erase(path.native());
}

void Syncer::stop() {
  const std::scoped_lock held(mutex_);
  stopping_ = true;
  changed_.notify_one();
}

void Syncer::count(Counters& counters) const {
  const std::scoped_lock held(mutex_);
  const os::Clock::time_point now = os::Clock::now();
  counters.syncs = syncs_;
  counters.slow_syncs = slow_syncs_;
  counters.failed_syncs = failures_;
  counters.unsynced_for = now - std::min(waiting_since_.value_or(now), syncing_since_.value_or(now));
}

void Syncer::run(const Report& report) {
  os::Clock::time_point began;
  for (bool is_last = false; !is_last;) {
    std::unique_lock held(mutex_);
    changed_.wait(held, [this] { return stopping_ || waiting_since_; });
    changed_.wait_until(held, std::max(began, waiting_since_.value_or(began)) + kSyncInterval,
                        [this] { return stopping_; });
    is_last = stopping_;
    began = os::Clock::now();
    syncing_since_ = std::exchange(waiting_since_, std::nullopt);
    Entries round = std::exchange(waiting_, {});
    held.unlock();

    for (auto& [path, entry] : sync_round(std::move(round), is_last, report)) note(path, std::move(entry));
    held.lock();
    syncing_since_.reset();
  }
}

Syncer::Entries Syncer::sync_round(Entries entries, bool is_last, const Report& report) {
  // A flood can outrun the disk. Its segments go last, for as long as the round lasts, so that no quiet log waits
  // behind them all.
  std::vector<Entries::iterator> order;
  for (auto each = entries.begin(); each != entries.end(); ++each) order.push_back(each);
  std::ranges::sort(order, {}, [](Entries::iterator each) {
    return std::tuple(each->second.bytes >= kBulkyBytes, each->second.is_folder, each->second.since);
  });
  // With all their writes under way, hundreds of files share one commit of the file system's journal.
  for (const auto& [path, entry] : entries) {
    if (entries.size() == 1 || entry.is_folder || entry.bytes >= kBulkyBytes) continue;
    std::shared_ptr<os::Fd> file = entry.open.lock();
    if (!file) file = std::make_shared<os::Fd>(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (*file) sync_file_range(file->get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  const os::Clock::time_point end = os::Clock::now() + kSyncInterval;
  for (const Entries::iterator each : order) {
    const bool is_bulky = each->second.bytes >= kBulkyBytes;
    if (sync(each->first, each->second, report)) entries.erase(each);
    if (is_bulky && !is_last && os::Clock::now() > end) break;
  }
  return entries;
}

bool Syncer::sync(const std::string& path, const Entry& entry, const Report& report) {
  try {
    std::shared_ptr<os::Fd> file = entry.open.lock();
    if (!file) file = std::make_shared<os::Fd>(os::open_file(path, O_RDONLY));
    const os::Clock::time_point start = os::Clock::now();
    const int result = os::retry([&] { return entry.is_folder ? fsync(file->get()) : fdatasync(file->get()); });
    if (result != 0) os::fail("cannot sync", path);
    ++syncs_;
    if (os::Clock::now() - start >= kSlowSync) ++slow_syncs_;
    return true;
  } catch (const os::SystemError& error) {
    // It has been deleted since, or is a folder above history that may only be passed through, or needs no sync.
    if (error.code() == ENOENT || (entry.is_folder && (error.code() == EACCES || error.code() == EINVAL))) return true;
    ++failures_;
    report(error.what());
    // After any other failure the system has given the bytes up, and a second try would only seem to work.
    return error.code() != EMFILE && error.code() != ENFILE && error.code() != ENOMEM;
  }
}

}  // namespace perdix::history
