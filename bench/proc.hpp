#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <string_view>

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

}  // namespace perdix::bench
