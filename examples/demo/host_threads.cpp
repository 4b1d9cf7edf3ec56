#include "host_threads.hpp"

#include <chrono>
#include <thread>

namespace demo {
namespace {

class HostStopwatch {
 public:
  void wait_until(double seconds) const {
    std::this_thread::sleep_until(start_ + std::chrono::duration<double>(seconds));
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

void write_from_threads(const std::vector<Text>& texts, double seconds) {
  const HostStopwatch stopwatch;
  std::vector<std::jthread> threads;
  threads.reserve(texts.size());
  for (const Text& text : texts) threads.emplace_back([=] { write_lines(text, seconds, stopwatch); });
}

}  // namespace demo
