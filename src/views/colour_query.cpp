#include "views/colour_query.hpp"

#include <unistd.h>

#include <utility>

#include "job/palette.hpp"
#include "os/fd.hpp"
#include "terminal/keys.hpp"

namespace perdix::views {
namespace {

constexpr std::chrono::seconds kLongestRoundTrip{1};

}  // namespace

ColourQuery::~ColourQuery() {
  terminal::KeyReader keys;
  // A byte at a time, so that what is typed after the answer stays for the shell.
  for (char byte = 0; asked_at_;) {
    const auto left = *asked_at_ + kLongestRoundTrip - os::Clock::now();
    pollfd input{STDIN_FILENO, POLLIN, 0};
    const auto milliseconds = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
    if (milliseconds <= 0 || poll(&input, 1, milliseconds) != 1 || read(STDIN_FILENO, &byte, 1) != 1) return;
    keys.feed({&byte, 1}, [this](const terminal::KeyReader::Typed& typed) {
      if (typed.is_report) take(typed.bytes);
    });
  }
}

std::string ColourQuery::ask(const protocol::AskColours& question) {
  std::string escapes;
  for (const std::string& name : question.names) {
    if (job::Palette::is_name(name)) escapes.append("\x1b]").append(name).append(";?\x1b\\");
  }
  asked_at_ = os::Clock::now();
  return escapes + "\x1b[c";
}

std::optional<protocol::Colours> ColourQuery::take(std::string_view report) {
  if (!asked_at_) return std::nullopt;
  if (report.starts_with("\x1b[?")) {
    asked_at_.reset();
    return std::exchange(told_, {});
  }
  if (report.starts_with("\x1b]")) {
    string_ = report.substr(2);
  } else if (report == "\a" || report == "\x1b\\") {
    const std::string name = string_.substr(0, string_.rfind(';'));
    if (job::Palette::is_name(name)) told_.colours[name] = string_.substr(string_.rfind(';') + 1);
  } else if (string_.size() < text::kMaxSequenceBytes) {
    string_ += report;
  }
  return std::nullopt;
}

}  // namespace perdix::views
