#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/harness/record.hpp"

namespace perdix::bench {

/// The lines that perdix-bench-printer must give, as the C library formats them. A launch is its number of blocks.
class PrintedLines {
 public:
  explicit PrintedLines(u32 max_blocks);

  std::string_view text_of(u32 blocks) const;
  /// Throws a Mismatch that names `whose`, unless `text` is the lines of these launches, in any order.
  void check(const std::string& whose, std::string_view text, std::span<const u32> launches) const;

 private:
  std::string_view line_at(std::size_t index) const;

  std::string text_;
  std::vector<std::size_t> starts_;  // Of each line, and the end of the last.
};

}  // namespace perdix::bench
