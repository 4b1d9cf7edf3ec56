#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "protocol/messages.hpp"

namespace perdix::views {

/// A job's bytes come from history, and those that answer a key also straight from its holder. Whichever way is first,
/// this lets each byte through once, and in order.
class EchoFilter {
 public:
  std::string_view from_history(std::string_view bytes) {
    if (read_) *read_ += bytes.size();
    const std::size_t shown = std::min(ahead_, bytes.size());
    ahead_ -= shown;
    return bytes.substr(shown);
  }

  /// Nothing unless it follows what has been let through.
  std::string_view from_holder(const protocol::Echo& echo) {
    if (!read_ || *read_ + ahead_ != echo.place.at) return {};
    ahead_ += echo.bytes.size();
    return echo.bytes;
  }

  void checkpoint(const streams::Checkpoint& checkpoint) { read_ = checkpoint.at; }
  /// The place is then unknown until the next checkpoint.
  void gap() { *this = {}; }
  /// The echoes have been taken back, so history has to bring those bytes after all.
  void forget_echoes() { ahead_ = 0; }

 private:
  std::optional<detail::u64> read_;  // How far history has come.
  std::size_t ahead_ = 0;            // What the holder has brought beyond that.
};

}  // namespace perdix::views
