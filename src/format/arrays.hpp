// Records of FrameKind::arrays: a template for Python's `str.format`, and the arrays that fill it. History stores them
// as they are, little-endian.
//
//   u32            the template's length
//   u32            the number of arrays
//   the template
//   for each array: u8 DLPack's code, u8 bits, u8 dimensions, and a u32 extent for each dimension, with
//                  kCutExtent added where the middle is left out
//   zeros, to a whole cell
//   for each array: its elements in row-major order, and zeros to a whole cell
#pragma once

#include <perdix/error.hpp>
#include <perdix/value.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "format/element_type.hpp"
#include "format/text_buffer.hpp"

namespace perdix::format {

// Readers refuse records that pass these, so they may rise but never fall.
constexpr std::size_t kLongestTemplate = 8192;
constexpr std::size_t kMaxArrays = 64;
constexpr std::size_t kMaxDimensions = 16;
/// In all of a record's arrays, and again in all of its fields.
constexpr std::size_t kMaxElements = 65536;
/// The sum of the widths and precisions of all the elements that a record prints.
constexpr std::size_t kMaxPadding = std::size_t{4} << 20;

constexpr std::uint32_t kCutExtent = std::uint32_t{1} << 31;

/// A record would pass one of its limits.
class TooLarge : public Error {
 public:
  using Error::Error;
};

/// An array's type and shape.
class ArrayForm {
 public:
  /// `cut_axes` has a bit for each dimension of which `shape` counts only the two ends. Throws TooLarge past a limit.
  ArrayForm(ElementType type, std::span<const std::int64_t> shape, std::uint32_t cut_axes = 0);

  ElementType type() const { return type_; }
  std::span<const std::uint32_t> shape() const { return {extents_.data(), dimensions_}; }
  std::uint32_t cut_axes() const { return cut_axes_; }
  std::uint32_t elements() const { return elements_; }
  /// What counts against the limit: the elements, or if there are none, the empty lists that print in their place.
  std::uint32_t items() const { return items_; }
  /// Of its values in a record, with their padding.
  std::uint32_t record_bytes() const;

 private:
  ElementType type_;
  std::array<std::uint32_t, kMaxDimensions> extents_{};
  std::size_t dimensions_;
  std::uint32_t cut_axes_;
  std::uint32_t elements_ = 1;
  std::uint32_t items_ = 1;
};

/// Makes `record` the part that comes before the values, and returns a bit for each array that is a metric: one real
/// number in a named field. Throws an Error if the template does not fit the arrays, and TooLarge past a limit.
std::uint64_t begin_arrays_record(std::string_view text, std::span<const ArrayForm> arrays, std::string& record);

/// Any bytes are safe: those that are no record give a line that says so, and no values.
void append_arrays(std::string_view record, TextBuffer& out);
/// One for each field. A null stands where an array's middle is left out.
std::vector<Value> values_of_arrays(std::string_view record);
/// A name that comes twice counts once.
std::vector<Metric> metrics_of_arrays(std::string_view record);

}  // namespace perdix::format
