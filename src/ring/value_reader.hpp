#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "ring/frame_reader.hpp"

namespace perdix::ring {

/// Reads a ring whose records each hold one value of the same size, padded to whole cells, into arrays of those.
/// Its writers are the program's own, so it reads frames where they lie.
class ValueReader {
 public:
  ValueReader(Pages pages, std::size_t value_bytes);

  /// The next values, back to back and aligned for any type, until the next call. Empty if there are none. It reads
  /// behind holes too if no writer is left. Throws Corrupt.
  std::string_view next(bool skips_holes = false);
  u64 position() const { return reader_.position(); }

 private:
  struct alignas(256) Aligned {
    std::array<char, 256> bytes;
  };

  detail::RingView ring_;
  FrameReader reader_;
  std::size_t value_bytes_;
  u32 cells_;  // Of a record.
  std::vector<Aligned> values_;
};

}  // namespace perdix::ring
