#pragma once

#include <string>
#include <vector>

#include "bench/harness/child.hpp"
#include "os/pty.hpp"

namespace perdix::bench {

/// A program on a terminal of 120 by 40, with the benchmark as its user. It reads as fast as it can and draws nothing.
class Viewer {
 public:
  explicit Viewer(const std::vector<std::string>& command);

  pid_t id() const { return process_.id(); }
  void type(char key) const;
  /// Reads until `text` has come.
  void await(std::string_view text);
  /// Reads whatever comes for this long.
  void rest(std::chrono::nanoseconds time);

  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::string_view read_more();

  std::string name_;
  os::Pty pty_;
  Child process_;
  std::vector<char> buffer_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace perdix::bench
