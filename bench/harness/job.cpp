#include "bench/harness/job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "bench/harness/waiting.hpp"

namespace perdix::bench {
namespace {

void say(std::string_view text) { os::write_all(STDOUT_FILENO, text, "the terminal"); }

std::string lines() {
  std::string block;
  for (unsigned line = 0; block.size() < kFloodBlock; ++line) {
    block += fmt::format("{:<79}\n",
                         fmt::format("step {:06} loss 0.{:04} rate 3.0e-4 tokens {:07} norm 1.{:03} all is well so far",
                                     line, line * 7919 % 10'000, line * 4096, line * 31 % 1000));
  }
  block.resize(kFloodBlock);
  block.back() = '\n';
  return block;
}

void stamp(std::string& block, std::uint64_t number) { fmt::format_to(block.begin(), "block {:010}", number); }

void flood(std::uint64_t bytes) {
  std::string block = flood_block(0);
  for (std::uint64_t number = 0; number < bytes / kFloodBlock; ++number) {
    stamp(block, number);
    say(block);
  }
  say(kFloodIsOver);
}

}  // namespace

std::vector<std::string> job_command(const os::Path& program, std::uint64_t bytes, const os::Path& report_to) {
  return {program, std::string(kJobArgument), std::to_string(bytes), report_to.empty() ? "-" : report_to.native()};
}

std::string flood_block(std::uint64_t number) {
  static const std::string kLines = lines();
  std::string block = kLines;
  stamp(block, number);
  return block;
}

int run_steady_job(const char* running) {
  const std::string line = std::string(1999, 'x') + '\n';
  os::open_file(running, O_WRONLY | O_CREAT);
  std::chrono::nanoseconds worst{};
  do {
    const Clock::time_point start = Clock::now();
    os::write_all(STDOUT_FILENO, line, "standard output");
    worst = std::max<std::chrono::nanoseconds>(worst, Clock::now() - start);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } while (access(running, F_OK) == 0);
  os::write_all(STDOUT_FILENO, std::to_string(worst.count()) + '\n', "standard output");
  return 0;
}

int run_job(const char* bytes, const char* report_to) {
  termios modes{};
  tcgetattr(STDIN_FILENO, &modes);
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  say(std::string(kReady) + "\n");
  if (std::string_view(report_to) != "-") {
    flood(std::stoull(bytes));
    os::write_all(os::open_file(report_to, O_WRONLY | O_CREAT | O_APPEND).get(), "x", report_to);
  }
  for (char key = 0; read(STDIN_FILENO, &key, 1) == 1;) {
    if (kEchoKeys.find(key) == std::string_view::npos) {
      flood(std::stoull(bytes));
    } else {
      say({&key, 1});
    }
  }
  return 0;
}

}  // namespace perdix::bench
