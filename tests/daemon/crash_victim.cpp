// A producer for crash_producer_test.cpp to kill. It leaves by itself only if its standard input ends.
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <perdix/perdix.hpp>
#include <thread>
#include <vector>

#include "daemon/crash_lines.hpp"

namespace perdix::test {
namespace {

constexpr ProducerOptions kOptions{.ring_bytes = kCrashRing, .patience = std::chrono::seconds(100)};

bool await_input() {
  char byte = 0;
  return read(STDIN_FILENO, &byte, 1) == 1;
}

[[noreturn]] void say_and_linger(std::string_view words) {
  os::write_all(STDOUT_FILENO, words, "standard output");
  while (await_input()) {
  }
  std::_Exit(0);
}

void live_a_whole_life(const std::string& name, const os::Path& witness_path) {
  const SharedWitness witness(witness_path);
  witness->stage = Witness::connecting;
  Producer producer(kOptions);
  witness->stage = Witness::opening;
  const Stream log = producer.open(name);
  witness->stage = Witness::writing;
  while (witness->is_held) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  {
    std::array<std::jthread, Witness::kWriters> writers;
    for (int writer = 0; writer < Witness::kWriters; ++writer) {
      writers[writer] = std::jthread([&, writer] {
        for (int number = 0; number < Witness::kLines && log.write(line_of(writer, number)); ++number) {
          ++witness->returned[writer];
        }
      });
    }
  }
  witness->stage = Witness::closing;
  if (producer.close()) witness->stage = Witness::closed;
  say_and_linger("");
}

std::atomic<int> stuck_threads = 0;

/// Leaves a thread for ever in the middle of a record, of which only `readable` bytes can be read.
void get_stuck(const Stream& log, char letter, std::size_t readable) {
  constexpr std::size_t kHalf = std::size_t{64} << 10;
  auto* pages = static_cast<char*>(mmap(nullptr, 2 * kHalf, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (mprotect(pages, kHalf, PROT_READ | PROT_WRITE) != 0) os::fail("cannot map pages");
  std::memset(pages, letter, kHalf);
  std::signal(SIGSEGV, [](int /*signal*/) {
    ++stuck_threads;
    for (;;) pause();
  });
  const int before = stuck_threads;
  std::thread([&log, text = std::string_view(pages + kHalf - readable, readable + 1000)] { log.write(text); }).detach();
  while (stuck_threads == before) std::this_thread::yield();
}

void leave_holes(int lines_before) {
  Producer producer(kOptions);
  const Stream log = producer.open("log");
  for (int number = 0; number < lines_before; ++number) log.write("before\n");
  producer.flush();
  get_stuck(log, 's', 3000);
  log.write("between\n");
  get_stuck(log, 'l', 18'000);
  log.write("behind\n");
  producer.open("brief").write("all of it\n");
  say_and_linger("stuck\n");
}

/// Forks at the first byte of input, wherever the producer's thread has got to.
void fork_when_told() {
  std::thread([] {
    Producer producer(kOptions);
    const Stream log = producer.open("log");
    log.write("from the parent\n");
    for (;;) pause();
  }).detach();
  await_input();
  const bool is_child = fork() == 0;
  say_and_linger(is_child ? "forked\n" : "");
}

}  // namespace
}  // namespace perdix::test

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "life") perdix::test::live_a_whole_life(arguments.at(1), arguments.at(2));
  if (arguments.at(0) == "holes") perdix::test::leave_holes(std::stoi(arguments.at(1)));
  if (arguments.at(0) == "fork") perdix::test::fork_when_told();
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
