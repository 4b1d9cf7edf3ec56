#include "output/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "os/fd.hpp"
#include "streams/name.hpp"

namespace perdix::output {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{64} << 10;

}  // namespace

void fail_to_print(int code) {
  if (code == EPIPE) throw Interrupted(SIGPIPE);
  throw os::SystemError("cannot write to standard output", code);
}

void print(std::string_view bytes) {
  try {
    os::write_all(STDOUT_FILENO, bytes, "standard output");
  } catch (const os::SystemError& error) {
    fail_to_print(error.code());
  }
}

void complain(std::string_view message) {
  // Escapes are shown rather than dropped, since one that does not end would take the rest of the message with it.
  std::string line(message);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  std::fprintf(stderr, "perdix: %s\n", streams::escaped(line).c_str());
}

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() >= kBufferBytes) flush();
  if (bytes.size() >= kBufferBytes / 2 && buffer_.empty()) {
    sink_(bytes);
  } else {
    buffer_ += bytes;
  }
}

void Output::flush() {
  sink_(buffer_);
  buffer_.clear();
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return std::to_string(bytes) + " B";
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  while (size >= 1023.95) {
    size /= 1024;
    ++unit;
  }
  std::array<char, 16> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s", size, kUnits.at(unit));
  return text.data();
}

}  // namespace perdix::output
