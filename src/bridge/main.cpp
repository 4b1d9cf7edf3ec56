// perdix-bridge, which `perdix bridge` runs.
#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "bridge/directions.hpp"
#include "protocol/dial.hpp"

namespace perdix::bridge {
namespace {

constexpr int kWrongUsage = 2;
constexpr int kLargestFromHeap = 16 << 20;
constexpr int kKeptHeap = 64 << 20;

int carry(const Options& options) {
  // Each message is a buffer of up to a megabyte, whose pages would otherwise be mapped and faulted in anew.
  mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  mallopt(M_TRIM_THRESHOLD, kKeptHeap);
  RetryLoop retry_loop(options.once);
  const protocol::Instance instance = protocol::Instance::from_environment();
  protocol::connect_or_start(instance);  // It decides which folder is this host's.
  CursorSaver cursor(instance.cursors(), options.cursor);
  int status = 0;
  try {
    (options.is_push ? push : pull)(options, retry_loop, cursor);
  } catch (const Stopped& stopped) {
    if (options.once) status = 128 + stopped.signal;
  }
  cursor.save();
  return status;
}

int run(std::vector<std::string> arguments) {
  try {
    const flags::Example example(
        "perdix-bridge push --nats nats://localhost:4222\n"
        "perdix-bridge pull --nats nats://localhost:4222 'node*/train'");
    flags::Flags flags({.name = "perdix-bridge",
                        .summary = kSummary,
                        .example = example,
                        .section = "bridge",
                        .version = PERDIX_VERSION},
                       std::move(arguments));
    return carry(parse_options(flags));
  } catch (const flags::Answer& answer) {
    std::fputs(answer.text.c_str(), stdout);
    return 0;
  } catch (const flags::WrongUsage& error) {
    say(std::string(error.what()) + "; see 'perdix bridge --help'");
    return kWrongUsage;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}

}  // namespace
}  // namespace perdix::bridge

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  const int status = perdix::bridge::run({argv + 1, argv + argc});
  std::fflush(stdout);
  std::_Exit(status);  // libnats's threads may still be using what OpenSSL would free at exit.
}
