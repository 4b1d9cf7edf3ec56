#include "producer/local_printer.hpp"

#include <cstdio>

namespace perdix::producer {

using namespace std::chrono_literals;

void LocalPrinter::add(const ring::Pages& pages) { rings_.add(ring::Reader(ring::Pages::adopt(pages.file()))); }

os::Timeout LocalPrinter::print() {
  bool failed = false;
  // Through stdio, to fall in line with what the program prints itself.
  const ring::Assembler::Sink to_output = [&failed](const ring::Record& record) {
    failed |= std::fwrite(record.text.data(), 1, record.text.size(), stdout) != record.text.size();
  };
  std::size_t bytes = 0;
  while (bytes < detail::kLargestFrame) {
    const auto taken = rings_.next(buffer_.data());
    if (!taken) break;
    bytes += taken->frame.bytes().size();
    if (taken->frame.header().kind == ring::FrameKind::text) assembler_.feed(taken->frame.bytes(), to_output);
    if (taken->frame.header().kind == ring::FrameKind::close) assembler_.finish(to_output);
  }
  if (bytes != 0 && (std::fflush(stdout) != 0 || failed)) rings_.count_discard();
  rings_.release();

  if (bytes != 0 || !rings_.prepare_to_sleep()) return 0ms;
  return rings_.has_device_ring() ? os::Timeout(2ms) : std::nullopt;
}

}  // namespace perdix::producer
