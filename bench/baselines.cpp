#include "baselines.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "checker.hpp"

namespace perdix::bench {
namespace {

constexpr std::size_t kCopyBytes = std::size_t{256} << 20;
constexpr std::size_t kMostCopyBytes = std::size_t{1} << 30;
constexpr std::size_t kWriteBytes = std::size_t{1} << 20;

/// So much that the two sides of a copy together are four times the last cache.
std::size_t bytes_beyond_the_caches() {
  const std::size_t cache = std::max(0L, sysconf(_SC_LEVEL3_CACHE_SIZE));
  return std::clamp(2 * cache, kCopyBytes, kMostCopyBytes);
}

template <class Work>
void add_rate(Run& run, const char* name, std::size_t bytes, Work work) {
  work();
  std::vector<double> rates;
  while (rates.size() < run.effort.trials) rates.push_back(static_cast<double>(bytes) / time_of(work).count());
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
  add_rate(run, names::kMemcpy, from.size(), [&] { std::memcpy(to.data(), from.data(), from.size()); });
  if (to != from) throw Mismatch("memcpy's copy differs");  // It also keeps the compiler from leaving the copy out.
}

void measure_plain_write(Run& run) {
  if (run.report.find({names::kPlainWrite}) != nullptr) return;
  std::vector<Cell> cells(kWriteBytes / kCellBytes);
  fill_record(cells.data(), kWriteBytes, 0, 0);
  const std::string_view block(reinterpret_cast<const char*>(cells.data()), kWriteBytes);

  // One file that grows from trial to trial and is never synced, as history is not.
  const os::Path path = run.folder / "plain-write";
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  add_rate(run, names::kPlainWrite, run.effort.disk_bytes, [&] {
    for (u64 done = 0; done < run.effort.disk_bytes; done += block.size()) {
      os::write_all(file.get(), block, path.native());
    }
  });
  std::filesystem::remove(path);
}

}  // namespace perdix::bench
