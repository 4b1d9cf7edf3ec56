// Writes many lines, then one that says why it is about to crash, and crashes. usage: crashing-program NAME HOW
#include <sys/resource.h>

#include <cstdlib>
#include <perdix/producer.hpp>
#include <stdexcept>
#include <string>

namespace {

int recurse(const volatile char* above) {  // NOLINT(misc-no-recursion): to use up the stack.
  volatile char frame[1024] = {above[0]};  // NOLINT(*-avoid-c-arrays)
  return frame[0] == 0 ? recurse(frame) + frame[1] : 0;
}

}  // namespace

int main(int /*count*/, char** arguments) {  // NOLINT(bugprone-exception-escape): one of its crashes.
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  perdix::Producer producer;
  const perdix::Stream log = producer.open(arguments[1]);
  for (int line = 0; line < 1000; ++line) log.write(std::string(2000, 'x') + "\n");
  const std::string how = arguments[2];
  // No handler sees an _exit, so there the level has to do.
  log.write("bad config\n", how == "_exit" ? perdix::Level::error : perdix::Level::info);
  if (how == "_exit") std::_Exit(1);
  if (how == "quick_exit") std::quick_exit(1);
  if (how == "abort") std::abort();
  if (how == "throw") throw std::runtime_error("uncaught");
  if (how == "stack") return recurse("");
  __builtin_trap();
}
