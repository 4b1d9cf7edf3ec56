// The same kernel's lines through PERDIX_PRINTF and through CUDA's own printf.
#include <fcntl.h>
#include <unistd.h>

#include <perdix/producer.hpp>

#include <cstdio>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/daemon.hpp"

namespace perdix::bench {
namespace {

/// Sends this process's standard output to a new file while it lasts.
class Redirected {
 public:
  explicit Redirected(const os::Path& path) : original_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
    if (dup2(os::open_file(path, O_WRONLY | O_CREAT | O_EXCL).get(), STDOUT_FILENO) < 0) os::fail("dup2");
  }
  Redirected(const Redirected&) = delete;
  Redirected& operator=(const Redirected&) = delete;
  ~Redirected() { dup2(original_.get(), STDOUT_FILENO); }

 private:
  os::Fd original_;
};

/// A file's lines, sorted. The file is removed.
std::vector<std::string> take_lines(const os::Path& path) {
  const std::string text = os::read_file(path);
  std::filesystem::remove(path);
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < text.size(); start += lines.back().size()) {
    lines.push_back(text.substr(start, std::min(text.find('\n', start), text.size()) + 1 - start));
  }
  std::ranges::sort(lines);
  return lines;
}

Seconds print_with_cuda(const Run& run, const os::Path& path) {
  const Redirected redirected(path);
  return time_of([&] {
    run.gpu->print_with_cuda(run.effort.printed_lines);
    if (std::fflush(stdout) != 0) os::fail("cannot write " + path.native());
  });
}

Seconds print_into_history(const Run& run, Producer& producer, const std::string& name) {
  const Stream stream = producer.open(name);
  const Writer out = stream.writer();
  producer.flush();
  return time_of([&] {
    run.gpu->print(out, run.effort.printed_lines);
    if (!producer.flush()) throw Error("perdixd did not store all that was printed");
  });
}

Seconds cat_into_file(const Run& run, const std::string& name, const os::Path& path) {
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  return time_of([&] {
    Child({.arguments = {run.beside_program("perdix"), "cat", name}, .output = file.get(), .errors = STDERR_FILENO})
        .await_success();
  });
}

}  // namespace

void measure_printf(Run& run) {
  if (run.gpu == nullptr) return;
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  Producer producer({.ring_bytes = kRingBytes, .patience = kTimeout});
  const os::Path path = run.folder / "printed";
  const double lines = run.effort.printed_lines;
  std::vector<double> cuda_rates;
  std::vector<double> history_rates;
  std::vector<double> text_rates;
  for (u32 trial = 0; trial <= run.effort.trials; ++trial) {
    const Seconds with_cuda = print_with_cuda(run, path);
    const std::vector<std::string> expected = take_lines(path);
    if (expected.size() != run.effort.printed_lines) {
      throw Mismatch("device printf gave " + std::to_string(expected.size()) + " lines");
    }
    const std::string name = "printed/" + std::to_string(trial);
    const Seconds into_history = print_into_history(run, producer, name);
    const Seconds into_text = into_history + cat_into_file(run, name, path);
    if (take_lines(path) != expected) throw Mismatch("perdix cat gave other lines than device printf");
    if (trial == 0) continue;
    cuda_rates.push_back(lines / with_cuda.count());
    history_rates.push_back(lines / into_history.count());
    text_rates.push_back(lines / into_text.count());
  }
  run.report.add({names::kDevicePrintf, kKernel}, Unit::records_per_second, cuda_rates);
  run.report.add({names::kPrintfHistory, kKernel}, Unit::records_per_second, history_rates);
  run.report.add({names::kPrintfText, kKernel}, Unit::records_per_second, text_rates);
}

}  // namespace perdix::bench
