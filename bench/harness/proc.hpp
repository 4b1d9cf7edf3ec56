#pragma once

#include <cstdint>
#include <ctime>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "bench/harness/waiting.hpp"

namespace perdix::bench {

/// The value in the first line of the form `name: value`, as files in /proc have them.
inline std::optional<std::string> proc_field(const std::string& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(name)) continue;
    const std::size_t value = line.find_first_not_of(" \t:", name.size());
    if (value != std::string::npos) return line.substr(value);
  }
  return std::nullopt;
}

/// A size in a process's status, in bytes. Nothing where the system does not say.
inline std::optional<std::uint64_t> memory_of(pid_t process, std::string_view field) {
  const auto kibibytes = proc_field("/proc/" + std::to_string(process) + "/status", field);
  if (!kibibytes) return std::nullopt;
  return std::stoull(*kibibytes) << 10;
}

/// Of all its threads. Nothing if the process has gone.
inline std::optional<Seconds> processor_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace perdix::bench
