#include "format/element_type.hpp"

#include <perdix/error.hpp>

#include <array>
#include <bit>
#include <string>

namespace perdix::format {
namespace {

// DLPack's codes.
constexpr std::uint8_t kIntCode = 0;
constexpr std::uint8_t kUintCode = 1;
constexpr std::uint8_t kFloatCode = 2;
constexpr std::uint8_t kBfloatCode = 4;
constexpr std::uint8_t kComplexCode = 5;
constexpr std::uint8_t kBoolCode = 6;
constexpr std::uint8_t kFirstFloat8Code = 7;
constexpr std::uint8_t kPowerOfTwoCode = 14;  // float8_e8m0fnu, which has no sign and no fraction.

constexpr std::array<SmallFloat, kPowerOfTwoCode - kFirstFloat8Code> kFloat8{{
    {3, 4, 3},                                            // e3m4
    {4, 3, 7},                                            // e4m3
    {4, 3, 11, SmallFloat::Specials::nan_is_minus_zero},  // e4m3b11fnuz
    {4, 3, 7, SmallFloat::Specials::nan_is_all_ones},     // e4m3fn
    {4, 3, 8, SmallFloat::Specials::nan_is_minus_zero},   // e4m3fnuz
    {5, 2, 15},                                           // e5m2
    {5, 2, 16, SmallFloat::Specials::nan_is_minus_zero},  // e5m2fnuz
}};

bool is_printable(std::uint8_t code, std::uint8_t bits) {
  if (code == kComplexCode) return bits == 32 || bits == 64 || bits == 128;
  if (bits < 8 || bits > 64 || !std::has_single_bit(bits)) return false;
  if (code == kIntCode || code == kUintCode) return true;
  if (code == kFloatCode) return bits >= 16;
  if (code == kBfloatCode) return bits == 16;
  return code >= kBoolCode && code <= kPowerOfTwoCode && bits == 8;
}

std::string type_name(std::uint8_t code, std::uint8_t bits) {
  constexpr std::array kFamilies{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  constexpr std::array kNarrow{"float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"};
  if (code < kFamilies.size()) return kFamilies[code] + std::to_string(bits);
  if (code > kPowerOfTwoCode && code <= kPowerOfTwoCode + kNarrow.size()) return kNarrow[code - kPowerOfTwoCode - 1];
  return "DLPack's type " + std::to_string(code) + " with " + std::to_string(bits) + " bits";
}

}  // namespace

ElementType::ElementType(std::uint8_t code, std::uint8_t bits) : code_(code), bytes_(bits / 8) {
  if (!is_printable(code, bits)) {
    throw Error("an array of " + type_name(code, bits) + " cannot be printed; convert it to bools, integers or floats");
  }
  if (code == kIntCode) kind_ = Kind::signed_integer;
  if (code == kUintCode) kind_ = Kind::unsigned_integer;
  if (code == kBoolCode) kind_ = Kind::boolean;
  if (code == kComplexCode) kind_ = Kind::complex;
}

ElementType ElementType::part() const {
  return kind_ == Kind::complex ? ElementType(kFloatCode, static_cast<std::uint8_t>(4 * bytes_)) : *this;
}

Coding ElementType::coding() const {
  using enum Coding::Family;
  if (kind_ == Kind::boolean) return {boolean, bytes_};
  if (kind_ != Kind::real) return {kind_ == Kind::signed_integer ? signed_integer : unsigned_integer, bytes_};
  if (bytes_ > 2) return {bytes_ == 4 ? float32 : float64, bytes_};
  if (bytes_ == 2) return {small, bytes_, code_ == kFloatCode ? kFloat16 : kBfloat16};
  if (code_ == kPowerOfTwoCode) return {power_of_two, bytes_};
  return {small, bytes_, kFloat8[code_ - kFirstFloat8Code]};
}

std::uint64_t ElementType::integer(std::string_view values) const {
  std::uint64_t bits = 0;
  values.copy(reinterpret_cast<char*>(&bits), bytes_);
  if (kind_ == Kind::boolean) return bits != 0 ? 1 : 0;
  const int unused = 64 - 8 * bytes_;
  return kind_ == Kind::signed_integer ? static_cast<std::int64_t>(bits << unused) >> unused : bits;
}

double ElementType::real(std::string_view values) const {
  std::uint64_t bits = 0;
  values.copy(reinterpret_cast<char*>(&bits), bytes_);
  return coding().value_of(bits);
}

Value ElementType::value(std::string_view values) const {
  if (kind_ == Kind::real) return real(values);
  if (kind_ == Kind::complex) return std::vector<Value>{part().real(values), part().real(values.substr(bytes_ / 2))};
  const std::uint64_t bits = integer(values);
  if (kind_ == Kind::boolean) return bits != 0;
  return kind_ == Kind::signed_integer ? Value(static_cast<std::int64_t>(bits)) : Value(bits);
}

}  // namespace perdix::format
