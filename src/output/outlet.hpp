#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "os/clock.hpp"

namespace perdix::output {

/// Standard output for a reader that must know what has really gone out, and must be able to stop while it is blocked.
class Outlet {
 public:
  Outlet();
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet();

  /// Once this descriptor is readable, it hurries.
  void watch(int signals) { signals_ = signals; }
  /// From now on it waits only a little longer, and then keeps what it cannot write.
  void hurry();
  bool is_hurried() const { return deadline_.has_value(); }

  void write(std::string_view bytes);
  std::uint64_t written() const { return written_; }
  const std::string& unwritten() const { return unwritten_; }

  /// Whether the first `bytes` are safe: out of a pipe, or on a file's disk. Throws if the disk fails.
  bool has_delivered(std::uint64_t bytes) const;
  /// The same for all, with some time for a pipe's reader. One who then still has it open is trusted with the rest.
  bool deliver();

 private:
  std::size_t write_briefly(std::string_view bytes);

  bool is_pipe_ = false;
  bool is_file_ = false;
  timer_t timer_{};
  int signals_ = -1;
  std::optional<os::Clock::time_point> deadline_;
  std::uint64_t written_ = 0;
  std::string unwritten_;
};

}  // namespace perdix::output
