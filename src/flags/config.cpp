#include "flags/config.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "os/process.hpp"

namespace perdix::flags {
namespace {

constexpr std::size_t kMaxConfigBytes = std::size_t{64} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // As pasted from a web page.
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kBare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+:/";
constexpr std::string_view kLetters = kBare.substr(0, kBare.find('0'));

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

/// Takes the word that `line` starts with. A number keeps its unit: `4 GiB`.
std::string take_bare(std::string_view& line) {
  std::size_t size = std::min(line.find_first_not_of(kBare), line.size());
  const std::size_t unit = line.find_first_not_of(' ', size);
  const bool has_unit = is_made_of(line.substr(0, size), "0123456789.") && unit != std::string_view::npos &&
                        is_made_of(line.substr(unit, 1), kLetters);
  if (has_unit) size = std::min(line.find_first_not_of(kLetters, unit), line.size());
  const std::string_view word = line.substr(0, size);
  line.remove_prefix(size);
  return std::string(word);
}

/// Nothing if it is not that.
std::optional<std::string> from_utf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  if (from_left != 0) return std::nullopt;
  return text.substr(0, text.size() - to_left);
}

}  // namespace

std::string read_config(const os::Path& path) {
  const std::string bytes = os::read_file(path, kMaxConfigBytes);
  if (bytes.size() > kMaxConfigBytes) throw Error(path.native() + ": a config file has at most 64 KiB");
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  return is_utf16 ? from_utf16(bytes).value_or(bytes) : bytes;
}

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
    const bool is_bare = is_made_of(line.substr(0, 1), kBare);
    if (line.starts_with('"') || line.starts_with('\'') || is_bare) {
      std::string word = is_bare ? take_bare(line) : take_string(line);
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
