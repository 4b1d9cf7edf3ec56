#include "bench/harness/piping.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "bench/harness/checker.hpp"
#include "bench/harness/child.hpp"
#include "bench/harness/run.hpp"

namespace perdix::bench {

constexpr u32 kBlockBytes = 1 << 20;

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

void read_back(const os::Path& perdix, const std::string& stream, const os::Path& input) {
  const os::Fd file = os::open_file(input, O_RDONLY);
  os::Pipe output = os::make_pipe();
  Child cat({.arguments = {perdix, "cat", "--raw", stream}, .output = output.writing.get(), .errors = STDERR_FILENO});
  output.writing.reset();

  std::vector<char> read(kBlockBytes);
  std::vector<char> written(kBlockBytes);
  u64 offset = 0;
  for (;;) {
    if (!os::wait_for(output.reading.get(), POLLIN, kTimeout)) time_out("perdix cat");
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

}  // namespace perdix::bench
