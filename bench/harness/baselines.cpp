#include "bench/harness/baselines.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "bench/harness/checker.hpp"

namespace perdix::bench {
namespace {

constexpr std::size_t kCopyBytes = std::size_t{256} << 20;
constexpr std::size_t kMaxCopyBytes = std::size_t{1} << 30;
constexpr std::size_t kWriteBytes = std::size_t{1} << 20;

/// So much that the two sides of a copy together are four times the last cache.
std::size_t bytes_beyond_the_caches() {
  const std::size_t cache = std::max(0L, sysconf(_SC_LEVEL3_CACHE_SIZE));
  return std::clamp(2 * cache, kCopyBytes, kMaxCopyBytes);
}

/// `trial` moves `bytes` and says how long that took. The first is not counted.
void add_rate(Run& run, const char* name, std::size_t bytes, const std::function<Seconds()>& trial) {
  trial();
  std::vector<double> rates;
  while (rates.size() < run.effort.trials) rates.push_back(static_cast<double>(bytes) / trial().count());
  run.report.add({name}, Unit::bytes_per_second, rates);
}

}  // namespace

void measure_copy_engine(Run& run) {
  if (run.gpu == nullptr || run.report.find({names::kCopyEngine}) != nullptr) return;
  run.report.add({names::kCopyEngine}, Unit::bytes_per_second, run.gpu->copy_rates(kCopyBytes, run.effort.trials));
}

void measure_memcpy(Run& run) {
  if (run.report.find({names::kMemcpy}) != nullptr) return;
  // Both are filled, so that no trial meets a page fault or the kernel's one page of zeros.
  const std::string from(bytes_beyond_the_caches(), 'x');
  std::string to(from.size(), 'y');
  add_rate(run, names::kMemcpy, from.size(),
           [&] { return time_of([&] { std::memcpy(to.data(), from.data(), from.size()); }); });
  if (to != from) throw Mismatch("memcpy's copy differs");  // It also keeps the compiler from leaving the copy out.
}

void measure_plain_write(Run& run) {
  if (run.report.find({names::kPlainWrite}) != nullptr) return;
  std::vector<Cell> cells(kWriteBytes / kCellBytes);
  fill_record(cells.data(), kWriteBytes, 0, 0);
  const std::string_view block(reinterpret_cast<const char*>(cells.data()), kWriteBytes);

  // Never synced, as history is not. Each trial has a new file, and so reuses the last one's pages: on a virtual
  // machine, memory that has never been touched is several times slower, which would flatter perdix.
  const os::Path path = run.folder / "plain-write";
  add_rate(run, names::kPlainWrite, run.effort.disk_bytes, [&] {
    const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
    const Seconds taken = time_of([&] {
      for (u64 done = 0; done < run.effort.disk_bytes; done += block.size()) {
        os::write_all(file.get(), block, path.native());
      }
    });
    std::filesystem::remove(path);
    return taken;
  });
}

}  // namespace perdix::bench
