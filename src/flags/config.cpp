#include "flags/config.hpp"

#include <algorithm>
#include <utility>

#include "os/process.hpp"

namespace perdix::flags {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // As pasted from a web page.
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kBare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+:/";

/// Takes the string that `line` starts with.
std::string take_string(std::string_view& line) {
  const char quote = line.front();
  std::string value;
  for (line.remove_prefix(1); !line.empty() && line.front() != quote; line.remove_prefix(1)) {
    if (quote == '"' && line.front() == '\\') {
      line.remove_prefix(1);
      // TOML has more, but its \b is a backspace, which nobody means in a regular expression.
      if (!line.starts_with('\\') && !line.starts_with('"')) {
        throw Error("a \\ within double quotes must be doubled; single quotes keep it as it is");
      }
    }
    value += line.front();
  }
  if (line.empty()) throw Error("a quote is not closed");
  line.remove_prefix(1);
  return value;
}

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

bool is_in_brackets(std::string_view text) { return text.starts_with('[') && text.ends_with(']'); }

}  // namespace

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

TidyConfig::TidyConfig(std::string_view file) {
  if (file.find('\0') != std::string_view::npos) throw Error("it is not UTF-8 text; save it as that");
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  for (int number = 1; !file.empty(); ++number) {
    const std::string_view line = file.substr(0, file.find_first_of("\r\n"));
    file.remove_prefix(line.size());
    file.remove_prefix(file.starts_with("\r\n") ? 2 : std::min<std::size_t>(file.size(), 1));
    try {
      add_line(line);
      const bool in_list = statement_.find("=[") != std::string::npos && statement_.find(']') == std::string::npos;
      if (in_list && file.empty()) throw Error("a list is not closed with ]");
      if (!in_list) end_statement();
    } catch (const Error& error) {
      throw Error("line " + std::to_string(number) + ": " + error.what());
    }
  }
}

void TidyConfig::add_line(std::string_view line) {
  while (!line.empty() && !line.starts_with('#') && (!line.starts_with(';') || !statement_.empty())) {
    const bool in_value = statement_.find('=') != std::string::npos;
    const std::string_view bare = line.substr(0, line.find_first_not_of(kBare));
    if (line.starts_with('"') || line.starts_with('\'') || !bare.empty()) {
      std::string word = bare.empty() ? take_string(line) : std::string(bare);
      line.remove_prefix(bare.size());
      if (in_value) {
        add_value(std::move(word));
      } else {
        statement_ += word;
      }
    } else if (line.starts_with(kNoBreakSpace)) {
      line.remove_prefix(kNoBreakSpace.size());
    } else {
      if (in_value && !is_made_of(line.substr(0, 1), " \t[],")) throw Error("put the value in quotes");
      if (line.front() != ' ' && line.front() != '\t') statement_ += line.front();
      line.remove_prefix(1);
    }
  }
}

void TidyConfig::add_value(std::string value) {
  if (!statement_.ends_with('=') && !statement_.ends_with("=[") && !statement_.ends_with(',')) {
    throw Error("put a value with spaces in quotes, and a comma between the values of a list");
  }
  statement_ += std::to_string(values_.size());
  values_.push_back(std::move(value));
}

void TidyConfig::end_statement() {
  std::string statement = std::exchange(statement_, {});
  if (statement.empty()) return;
  if (!is_in_brackets(statement) || !is_made_of(statement.substr(1, statement.size() - 2), kBare)) {
    const std::size_t equals = statement.find('=');
    if (equals == std::string::npos || !is_made_of(statement.substr(0, equals), kBare)) {
      throw Error("it is neither name = 'value' nor [command]");
    }
    if (statement.ends_with(",]")) statement.erase(statement.size() - 2, 1);
    const std::string value = statement.substr(equals + 1);
    if (value == "[]") return;
    const bool is_list = is_in_brackets(value) && is_made_of(value.substr(1, value.size() - 2), "0123456789,") &&
                         !value.starts_with("[,") && !value.ends_with(",]") && value.find(",,") == std::string::npos;
    if (!is_list && !is_made_of(value, kDigits)) throw Error("a value is 'text', or a list such as ['one', 'two']");
  }
  text_ += statement + '\n';
}

}  // namespace perdix::flags
