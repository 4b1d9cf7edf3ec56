#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "records/frame.hpp"

namespace perdix::tiles {

using detail::u32;
using detail::u64;
using records::Index3;

using Shape = std::vector<u32>;

/// As printf got it: Triton widens every float to 64 bits, and smaller integers to 32.
enum class Type : std::uint8_t { float64, int32, uint32, int64, uint64 };

/// What a `tl.device_print` says about one of its operands.
struct Operand {
  std::string label;
  std::optional<u32> number;  // Only if the call has several.
  Type type = Type::float64;
  bool is_hex = false;
};

enum class State : std::uint8_t { missing, known, conflicting };

/// Two values that were printed for one element.
struct Conflict {
  std::size_t element;
  std::array<u64, 2> bits;
};

/// What one program printed of one operand, one time.
struct Tile {
  static constexpr std::size_t kMaxConflicts = 3;

  u32 launch = 0;
  Index3 program{};
  Operand operand;
  std::size_t print = 1;  // Counts the times that the program has printed this operand.
  std::size_t prints = 1;

  Shape shape;
  // In row-major order. The bits are a double's or a 64-bit integer's, and mean something only where the state is
  // known.
  std::vector<u64> bits;
  std::vector<State> states;
  std::vector<Conflict> conflicts;  // The first few.

  bool follows_gap = false;    // Lines before its own are missing, so nothing proves that all are of one print.
  bool may_be_larger = false;  // Lines after its own are missing, or yet to come, and nothing else gives its shape.

  bool is_complete() const;
  Shape index_of(std::size_t element) const;
};

}  // namespace perdix::tiles
