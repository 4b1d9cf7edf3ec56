#pragma once

#include <perdix/value.hpp>

#include <cstdint>
#include <string_view>

#include "format/coding.hpp"

namespace perdix::format {

/// The type of an array's elements.
class ElementType {
 public:
  enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex };

  /// From a DLDataTypeCode and a size. Throws an Error that names any type that cannot be printed.
  ElementType(std::uint8_t code, std::uint8_t bits);

  std::uint8_t code() const { return code_; }
  std::uint32_t bytes() const { return bytes_; }
  Kind kind() const { return kind_; }
  /// The type of each half of a complex number. For any other, this type.
  ElementType part() const;
  /// For any kind but complex.
  Coding coding() const;

  /// The element that `values` starts with. A negative one comes in two's complement, and a bool as 0 or 1.
  std::uint64_t integer(std::string_view values) const;
  /// Likewise, for an element of any kind but complex.
  double real(std::string_view values) const;
  /// A complex number is a list of its two parts.
  Value value(std::string_view values) const;

 private:
  std::uint8_t code_;
  std::uint8_t bytes_;
  Kind kind_ = Kind::real;
};

}  // namespace perdix::format
