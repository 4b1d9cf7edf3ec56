#include "flags/config.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "flags/toml.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "utf8/utf8.hpp"

namespace perdix::flags {
namespace {

constexpr std::size_t kMaxConfigBytes = std::size_t{64} << 10;
// The commands that have flags in the config file. perdixd reads it too, and must tell their sections from slips.
constexpr std::array kSections{"attach", "bridge"};

std::optional<os::Path> config_file() {
  if (const auto chosen = os::variable("PERDIX_CONFIG")) return *chosen;
  std::optional<os::Path> folder = os::variable("XDG_CONFIG_HOME");
  if (!folder || !folder->is_absolute()) {
    const auto home = os::variable("HOME");
    if (!home) return std::nullopt;
    folder = os::Path(*home) / ".config";
  }
  const os::Path path = *folder / "perdix" / "config.toml";
  std::error_code out_of_reach;
  return std::filesystem::exists(path, out_of_reach) ? std::optional(path) : std::nullopt;
}

/// A line such as `retain = 4G` as it should be. Nothing if the line is not of that kind.
std::optional<std::string> with_quotes(std::string line) {
  line.erase(std::min(line.find('#'), line.size()));
  line.erase(line.find_last_not_of(" \t\r") + 1);
  const std::size_t equals = line.find('=');
  const std::size_t value = line.find_first_not_of(" \t", equals + 1);
  if (equals == std::string::npos || value == std::string::npos || line.find_first_of("\"'[{") != std::string::npos) {
    return std::nullopt;
  }
  // A URL can hold a password.
  const bool is_plain = std::ranges::all_of(
      line.substr(value), [](unsigned char c) { return std::isalnum(c) != 0 || c == ' ' || c == '.'; });
  return line.substr(0, value) + '"' + (is_plain ? line.substr(value) : "...") + '"';
}

toml::table parse_toml(const std::string& contents) try {
  return toml::parse(contents);
} catch (const toml::parse_error& error) {
  std::istringstream lines(contents);
  std::string line;
  for (auto left = error.source().begin.line; left > 0; --left) std::getline(lines, line);
  const std::string cause(error.description());
  const auto quoted = cause.find("redefine") == std::string::npos ? with_quotes(line) : std::nullopt;
  throw Error("line " + std::to_string(error.source().begin.line) + ": " +
              (quoted ? "put the value in quotes: " + *quoted : cause));
}

const Flag& flag_for(const std::string& key, const std::deque<Flag>& declared) {
  std::string name = "--";
  for (const unsigned char c : key) name += c == '_' ? '-' : static_cast<char>(std::tolower(c));
  std::string known;
  for (const Flag& flag : declared) {
    if (!flag.is_configurable) continue;
    if (flag.name() == name) return flag;
    known += (known.empty() ? "" : ", ") + flag.name().substr(2);
  }
  throw Error("'" + key + "' is not one of " + known +
              "; perdixd's flags come first, and a command's under its [name]");
}

/// As it would be typed after the flag.
std::string as_argument(const std::string& key, const toml::node& value) {
  if (const auto* truth = value.as_boolean()) return truth->get() ? "true" : "false";
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  const auto* text = value.as_string();
  if (text == nullptr) throw Error("'" + key + "' takes text in quotes, a whole number, true or false");
  // TOML's \b is a backspace, which nobody means in a regular expression.
  if (text->get().find('\b') != std::string::npos)
    throw Error("'" + key + "' has \\b in double quotes; use single ones");
  return text->get();
}

void add_setting(const std::string& key, const toml::node& value, const std::deque<Flag>& declared, Config& config) {
  const Flag& flag = flag_for(key, declared);
  std::vector<std::string>& values = config.values[&flag];
  if (const toml::array* list = value.as_array()) {
    for (const toml::node& each : *list) values.push_back(as_argument(key, each));
  } else {
    values.push_back(as_argument(key, value));
  }
  if (values.size() > 1 && !flag.is_repeatable) throw Error("'" + key + "' takes just one value");
}

}  // namespace

std::string read_text_file(const std::string& path) {
  std::string contents = os::read_file(path, kMaxConfigBytes);
  if (contents.size() > kMaxConfigBytes) throw Error(path + ": a config file has at most 64 KiB");
  if (!text::is_utf8_text(contents)) throw Error(path + ": it is not UTF-8 text; save it as that");
  return contents;
}

Config read_config(const std::deque<Flag>& declared, const std::string& section) {
  const auto path = std::ranges::any_of(declared, &Flag::is_configurable) ? config_file() : std::nullopt;
  if (!path) return {};
  const std::string contents = read_text_file(*path);
  Config config{*path};
  try {
    for (const auto& [key, value] : parse_toml(contents)) {
      const std::string name(key.str());
      if (!value.is_table()) {
        if (section.empty()) add_setting(name, value, declared, config);
      } else if (std::ranges::count(kSections, name) == 0) {
        throw Error("[" + name + "] takes no settings; perdixd's flags come first, under no heading");
      } else if (name == section) {
        for (const auto& [inner, each] : *value.as_table())
          add_setting(std::string(inner.str()), each, declared, config);
      }
    }
  } catch (const Error& error) {
    throw Error(config.path + ": " + error.what());
  }
  return config;
}

}  // namespace perdix::flags
