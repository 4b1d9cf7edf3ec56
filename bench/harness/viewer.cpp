#include "bench/harness/viewer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "bench/harness/waiting.hpp"

namespace perdix::bench {

Viewer::Viewer(const std::vector<std::string>& command)
    : name_(fmt::format("{}", fmt::join(command, " "))),
      pty_(os::open_pty(120, 40)),
      process_({.arguments = command, .variables = {"TERM=xterm-256color", "TMUX="}, .terminal = pty_.path}),
      buffer_(std::size_t{64} << 10) {}

void Viewer::type(char key) const { os::write_all(pty_.master.get(), {&key, 1}, "a terminal"); }

std::string_view Viewer::read_more() {
  const std::string_view bytes = os::read_some(pty_.master.get(), buffer_, "a terminal");
  bytes_read_ += bytes.size();
  return bytes;
}

void Viewer::await(std::string_view text) {
  std::string recent;
  while (memmem(recent.data(), recent.size(), text.data(), text.size()) == nullptr) {
    if (!os::wait_for(pty_.master.get(), POLLIN, kTimeout)) {
      time_out(fmt::format("'{}' to show '{}', after {} bytes", name_, text, bytes_read_).c_str());
    }
    recent.erase(0, recent.size() - std::min(recent.size(), text.size()));
    recent += read_more();
  }
}

void Viewer::rest(std::chrono::nanoseconds time) {
  for (const auto end = Clock::now() + time;
       Clock::now() < end && os::wait_for(pty_.master.get(), POLLIN, end - Clock::now());) {
    read_more();
  }
}

}  // namespace perdix::bench
