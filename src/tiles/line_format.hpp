#pragma once

#include <perdix/value.hpp>

#include <span>
#include <string_view>

#include "tiles/tile.hpp"

namespace perdix::tiles {

/// What is kept of a printed line.
struct Line {
  static constexpr u32 kIndexBits = 50;
  static constexpr u32 kThreadBits = 14;

  u64 bits;
  u64 index : kIndexBits;    // As its LineFormat packs it.
  u64 thread : kThreadBits;  // Within its program, which can be a cluster of 16 blocks.
};

/// The format with which Triton prints an element, such as `pid (%u, %u, %u) idx (%3u, %2u) tile: (operand 1) %f\n`.
/// An index's width is the number of digits in its axis's extent, and that extent is a power of two.
class LineFormat {
 public:
  struct Element {
    Index3 program;
    u64 index;
    u64 bits;
  };

  /// Whether it begins as these formats do.
  static bool resembles(std::string_view format);
  static std::optional<LineFormat> parse(const std::string& format);

  const Operand& operand() const { return operand_; }

  /// Nothing if the values do not fit the format.
  std::optional<Element> read(std::span<const Value> values) const;

  /// The smallest that the format allows and that holds some indexes. `indexes` is their bitwise or.
  Shape shape_for(u64 indexes) const;
  bool allows_larger_than(const Shape& shape) const;
  /// In row-major order.
  std::size_t element_at(u64 index, const Shape& shape) const;

 private:
  /// Of the extent's logarithm. A packed index has `max_bits` for each axis, and the last axis lowest.
  struct Axis {
    u32 min_bits;
    u32 max_bits;
    u32 shift = 0;

    u32 of(u64 index) const { return static_cast<u32>(index >> shift) & ((1U << max_bits) - 1); }
  };

  bool take_axes(std::string_view& rest);
  bool take_label(std::string_view text);
  bool take_type(const std::string& text);

  Operand operand_;
  std::vector<Axis> axes_;
};

}  // namespace perdix::tiles
