#include "bench/harness/spdlog_baseline.hpp"

#define SPDLOG_DISABLE_DEFAULT_LOGGER
#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>

#include <chrono>

namespace perdix::bench {

double log_with_spdlog(const std::string& path, unsigned lines) {
  auto pool = std::make_shared<spdlog::details::thread_pool>(spdlog::details::default_async_q_size, 1);
  const auto logger = std::make_shared<spdlog::async_logger>(
      "bench", std::make_shared<spdlog::sinks::basic_file_sink_st>(path), pool, spdlog::async_overflow_policy::block);
  const auto start = std::chrono::steady_clock::now();
  for (unsigned line = 0; line < lines; ++line) {
    const LoggedValues values(line);
    logger->info("step {} rank {} loss {:.4f}", values.step, values.rank, values.loss);
  }
  logger->flush();
  pool.reset();  // Its thread empties the queue before it ends.
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace perdix::bench
