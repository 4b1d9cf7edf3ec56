#include "job/notifications.hpp"

#include <algorithm>
#include <utility>

#include "text/escape_parser.hpp"
#include "text/sanitizer.hpp"

namespace perdix::job {
namespace {

constexpr std::string_view kKittyCommand = "99;";
// Every later checkpoint repeats the words.
constexpr std::size_t kMaxWordsBytes = 256;

bool take_start(std::string_view& command, std::string_view start) {
  const bool found = command.starts_with(start);
  if (found) command.remove_prefix(start.size());
  return found;
}

/// What OSC 9 or 777 says. `9;4;…` is a progress report.
std::optional<std::string> simple_words(std::string_view command) {
  if (take_start(command, "9;")) {
    const std::size_t digits = command.find_first_not_of("0123456789");
    if (digits != 0 && digits != std::string_view::npos && command[digits] == ';') return std::nullopt;
    return std::string(command);
  }
  if (!take_start(command, "777;notify;")) return std::nullopt;
  std::string words(command);
  if (const std::size_t title = words.find(';'); title != std::string::npos) words.replace(title, 1, ": ");
  return words;
}

/// One of kitty's chunks: `KEY=VALUE:KEY=VALUE;PAYLOAD`.
struct KittyChunk {
  explicit KittyChunk(std::string_view chunk)
      : keys(chunk.substr(0, chunk.find(';'))), payload(text::skip_fields(chunk, ';', 1)) {}

  std::string_view value(std::string_view key_and_sign, std::string_view otherwise = {}) const {
    for (std::string_view rest = keys; !rest.empty(); rest = text::skip_fields(rest, ':', 1)) {
      if (take_start(rest, key_and_sign)) return rest.substr(0, rest.find(':'));
    }
    return otherwise;
  }

  std::string_view kind() const { return value("p=", "title"); }
  /// The other kinds close a notification, or ask something.
  bool is_content() const { return kind() == "title" || kind() == "body" || kind() == "icon" || kind() == "buttons"; }

  std::string_view keys;
  std::string_view payload;
};

}  // namespace

void Notifications::Part::add(std::string_view payload, bool is_base64) {
  for (const char byte : payload) {
    if (text.size() >= 2 * kMaxWordsBytes) return;
    if (is_base64) {
      reader.take(byte, text);
    } else {
      text += byte;
    }
  }
}

std::optional<std::string> Notifications::take_chunk(std::string_view chunk) {
  const KittyChunk parsed(chunk);
  if (!parsed.is_content()) return std::nullopt;
  if (std::exchange(id_, parsed.value("i=")) != parsed.value("i=")) title_ = body_ = {};
  const bool is_base64 = parsed.value("e=") == "1";
  if (parsed.kind() == "title") title_.add(parsed.payload, is_base64);
  if (parsed.kind() == "body") body_.add(parsed.payload, is_base64);
  if (parsed.value("d=") == "0") return std::nullopt;
  const std::string title = std::exchange(title_, {}).text;
  const std::string body = std::exchange(body_, {}).text;
  return title + (title.empty() || body.empty() ? "" : ": ") + body;
}

std::optional<std::string> Notifications::take(std::string_view command) {
  const std::optional<std::string> words =
      take_start(command, kKittyCommand) ? take_chunk(command) : simple_words(command);
  if (!words) return std::nullopt;
  std::string safe = text::printable(*words);
  std::size_t size = std::min(safe.size(), kMaxWordsBytes);
  while (text::is_continuation(safe[size])) --size;
  return safe.erase(size);
}

std::string Notifications::answer(std::string_view command) {
  if (!take_start(command, kKittyCommand)) return {};
  const KittyChunk parsed(command);
  if (parsed.kind() != "?" || !parsed.payload.empty()) return {};  // With a payload it is an answer that was echoed.
  // The answer is typed, so it repeats only what an identifier may hold.
  std::string id(parsed.value("i=", "0").substr(0, text::kMaxSequenceBytes));
  std::erase_if(id, [](char byte) {
    return text::kBase64Digits.find(byte) == std::string_view::npos && byte != '-' && byte != '_' && byte != '.';
  });
  return "\x1b]99;i=" + id + ":p=?;o=always:p=title,body,?\x1b\\";
}

std::optional<std::string> Notifications::for_terminal(std::string_view command) {
  if (!take_start(command, kKittyCommand)) {
    return command.starts_with("9;") || simple_words(command) ? std::optional<std::string>(command) : std::nullopt;
  }
  const KittyChunk parsed(command);
  std::string keys;
  for (std::string_view rest = parsed.keys; !rest.empty(); rest = text::skip_fields(rest, ':', 1)) {
    const std::string_view pair = rest.substr(0, rest.find(':'));
    if (pair == "p=?" || pair == "p=alive") return std::nullopt;
    // These two ask to be told of a click and of the closing.
    if (!pair.starts_with("a=") && !pair.starts_with("c=")) keys.append(keys.empty() ? "" : ":").append(pair);
  }
  return std::string(kKittyCommand).append(keys).append(";").append(parsed.payload);
}

}  // namespace perdix::job
