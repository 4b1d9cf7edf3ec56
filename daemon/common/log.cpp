#include "daemon/common/log.hpp"

#include <fcntl.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "streams/name.hpp"

namespace perdix::daemon::log {
namespace {

constexpr std::size_t kFileBytes = std::size_t{4} << 20;
// A message may quote a peer.
constexpr std::size_t kLongestMessage = 2000;

void write_line(spdlog::level::level_enum level, const std::string& message) {
  const std::string line = streams::escaped(message.substr(0, kLongestMessage));
  spdlog::log(level, message.size() <= kLongestMessage ? line : line + "...");
}

}  // namespace

void start(const std::optional<os::Path>& file, const std::string& level) {
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string&, std::FILE* opened) { fcntl(fileno(opened), F_SETFD, FD_CLOEXEC); };
  spdlog::set_default_logger(file ? spdlog::rotating_logger_mt("perdixd", *file, kFileBytes, 1, false, handlers)
                                  : spdlog::stderr_color_mt("perdixd"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
  spdlog::set_level(spdlog::level::from_str(level));
  spdlog::flush_on(spdlog::level::trace);
}

void debug(const std::string& message) { write_line(spdlog::level::debug, message); }
void info(const std::string& message) { write_line(spdlog::level::info, message); }
void warn(const std::string& message) { write_line(spdlog::level::warn, message); }
void error(const std::string& message) { write_line(spdlog::level::err, message); }

}  // namespace perdix::daemon::log
