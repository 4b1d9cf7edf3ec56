// A file through the real programs: `perdix pipe`, perdixd, and `perdix cat --raw`.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "baselines.hpp"
#include "checker.hpp"
#include "daemon.hpp"
#include "groups.hpp"

namespace perdix::bench {
namespace {

constexpr u32 kBlockBytes = 1 << 20;

/// Bytes of every value, in blocks that all differ.
void write_input(const os::Path& path, u64 bytes) {
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  std::vector<Cell> cells(kBlockBytes / kCellBytes);
  for (u32 block = 0; block < bytes / kBlockBytes; ++block) {
    fill_record(cells.data(), kBlockBytes, 0, block);
    os::write_all(file.get(), {reinterpret_cast<const char*>(cells.data()), kBlockBytes}, path.native());
  }
}

void pipe_in(const os::Path& perdix, const os::Path& input) {
  const os::Fd file = os::open_file(input, O_RDONLY);
  Child({.arguments = {perdix, "pipe", kStreamName}, .input = file.get(), .errors = STDERR_FILENO}).await_success();
}

void read_back(const os::Path& perdix, const os::Path& input) {
  const os::Fd file = os::open_file(input, O_RDONLY);
  os::Pipe output = os::make_pipe();
  Child cat(
      {.arguments = {perdix, "cat", "--raw", kStreamName}, .output = output.writing.get(), .errors = STDERR_FILENO});
  output.writing.reset();

  std::vector<char> read(kBlockBytes);
  std::vector<char> written(kBlockBytes);
  u64 offset = 0;
  for (;;) {
    if (!os::wait_for(output.reading.get(), POLLIN, kPatience)) time_out("perdix cat");
    const std::string_view got = os::read_some(output.reading.get(), read, "perdix cat's output");
    if (got.empty()) break;
    const std::string_view expected = os::read_at(file, offset, std::span(written).first(got.size()));
    if (got != expected) {
      offset += std::ranges::mismatch(got, expected).in1 - got.begin();
      throw Mismatch("perdix cat --raw differs from what perdix pipe was given, at byte " + std::to_string(offset));
    }
    offset += got.size();
  }
  cat.await_success();
  if (offset != os::file_size(file)) throw Mismatch("perdix cat --raw ended early, at byte " + std::to_string(offset));
}

}  // namespace

void measure_pipe(Run& run) {
  measure_plain_write(run);
  const os::Path perdix = run.beside_program("perdix");
  const os::Path input = run.folder / "pipe-input";
  write_input(input, run.effort.pipe_bytes);

  const auto bytes = static_cast<double>(run.effort.pipe_bytes);
  std::vector<double> pipe_rates;
  std::vector<double> cat_rates;
  std::vector<double> peaks;
  for (u32 trial = 0; trial < run.effort.pipe_trials; ++trial) {
    const Daemon daemon(run.beside_program("perdixd"), run.folder);
    pipe_rates.push_back(bytes / time_of([&] { pipe_in(perdix, input); }).count());
    cat_rates.push_back(bytes / time_of([&] { read_back(perdix, input); }).count());
    if (const auto peak = daemon.peak_memory()) peaks.push_back(static_cast<double>(*peak));
  }
  std::filesystem::remove(input);

  run.report.add({names::kPipe}, Unit::bytes_per_second, pipe_rates);
  run.report.add({names::kCat}, Unit::bytes_per_second, cat_rates);
  if (peaks.empty()) {
    run.report.left_out.emplace_back("perdixd's peak memory: this system's /proc has no VmHWM");
  } else {
    run.report.add({names::kDaemonMemory}, Unit::bytes, peaks);
  }
}

}  // namespace perdix::bench
