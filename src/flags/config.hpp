// The config file, in TOML: perdixd's flags at its top, and a command's under its [name].
#pragma once

#include <map>
#include <string>
#include <vector>

#include "flags/flags.hpp"

namespace perdix::flags {

/// A config or credentials file. Throws an Error that names it, if it is too large or not UTF-8.
std::string read_text_file(const std::string& path);

struct Config {
  std::string path;
  std::map<const Flag*, std::vector<std::string>> values;
};

/// What one section says of the configurable flags. The file is PERDIX_CONFIG, or else perdix/config.toml in the XDG
/// config folder if it is there. Throws an Error that names the file.
Config read_config(const std::deque<Flag>& declared, const std::string& section);

}  // namespace perdix::flags
