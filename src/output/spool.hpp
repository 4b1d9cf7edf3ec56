#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "os/fd.hpp"

namespace perdix::output {

/// Keeps bytes for later: a few in memory, and more in a temporary file that has no name.
class Spool {
 public:
  void append(std::string_view bytes);
  std::uint64_t size() const { return file_bytes_ + latest_.size(); }
  /// Shows all that it has and then `more`, which it does not keep, in one piece.
  void look(std::string_view more, const std::function<void(std::string_view)>& visit) const;
  /// Passes on all that it has, and is then empty.
  void drain(const std::function<void(std::string_view)>& sink);

 private:
  os::Fd file_;
  std::uint64_t file_bytes_ = 0;
  std::string latest_;
};

}  // namespace perdix::output
