#include "bench/harness/command.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "bench/harness/child.hpp"

namespace perdix::bench {

Seconds time_command(const Run& run, std::vector<std::string> arguments, std::string& output) {
  arguments.insert(arguments.begin(), run.beside_program("perdix"));
  output.clear();
  return time_of([&] {
    os::Pipe pipe = os::make_pipe();
    Child command({.arguments = arguments, .output = pipe.writing.get(), .errors = STDERR_FILENO});
    pipe.writing.reset();
    std::array<char, 1 << 16> buffer{};
    for (std::string_view got = "."; !got.empty(); output += got) {
      if (!os::wait_for(pipe.reading.get(), POLLIN, kTimeout)) time_out("perdix");
      got = os::read_some(pipe.reading.get(), buffer, "perdix's output");
    }
    command.await_success();
  });
}

}  // namespace perdix::bench
