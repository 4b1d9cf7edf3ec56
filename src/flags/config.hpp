// The config file, in TOML: perdixd's flags at its top, and a command's under its [name].
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/files.hpp"

namespace perdix::flags {

/// PERDIX_CONFIG, or else perdix/config.toml in the XDG config folder if it is there.
std::optional<os::Path> config_file();

/// As UTF-8, also if it was saved as UTF-16 with a byte-order mark. Throws an Error that names the file.
std::string read_config(const os::Path& path);

/// A config file's text within the part of TOML that every version of CLI11 reads alike. Some cut a string at a `#`,
/// split it at a comma, or pass over a line that they cannot read. So comments are gone, each statement is one line,
/// and each string stands aside behind a number.
class TidyConfig {
 public:
  /// Throws an Error that names the line, but not the file.
  explicit TidyConfig(std::string_view file);

  const std::string& text() const { return text_; }
  /// What a value in `text` stands for.
  const std::string& value(const std::string& number) const { return values_.at(std::stoul(number)); }

 private:
  void add_line(std::string_view line);
  void add_value(std::string value);
  void end_statement();

  std::string text_;
  std::string statement_;
  std::vector<std::string> values_;
};

}  // namespace perdix::flags
