#include <unistd.h>

#include <vector>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "producer/core.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

using detail::ProducerCore;

// A read fits one frame of the default ring, and so is one record.
constexpr std::size_t kReadBytes = std::size_t{128} << 10;

/// Copies until the input ends. False if the stream took no more before that.
bool copy_input(const Writer& out, bool tee) {
  std::vector<char> buffer(kReadBytes);
  bool storing = true;
  for (;;) {
    const std::string_view bytes = os::read_some(STDIN_FILENO, buffer, "standard input");
    if (bytes.empty()) return storing;
    storing = storing && out.write(bytes);
    // With --tee the pipeline goes on without the daemon: logging never takes a job down.
    if (!storing && !tee) return false;
    if (tee) print(bytes);
  }
}

}  // namespace

int pipe(const PipeOptions& options) {
  const std::string name = streams::expand_name(options.name);
  streams::check_name(name);
  ProducerCore& producer = ProducerCore::create({}, ProducerCore::Manner::pipe);
  const detail::WriterState stream = producer.open({.name = name, .exclusive = true});
  if (!producer.stored_name(stream.stream) && producer.failure().empty()) {
    producer.close();
    throw Error(streams::quoted(name) + " is live; choose another name, or wait for it to end");
  }

  bool copied = false;
  try {
    copied = copy_input(detail::WriterAccess::make(stream), options.tee);
  } catch (const std::exception& error) {
    const bool reader_left = dynamic_cast<const Interrupted*>(&error) != nullptr;
    producer.close_stream(stream.stream, reader_left ? "the reader of --tee went away" : error.what());
    producer.close();
    throw;
  }
  if (!producer.close() || !copied) throw Error("not all of the input is in history: " + producer.failure());
  return 0;
}

}  // namespace perdix::cli
