#pragma once

// Conversions for kernel arguments and launch shapes that refuse to change an integer. Nothing here is public.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

namespace perdix::detail {

/// Unscoped enumerations count, since they convert to integers silently.
template <typename T>
concept Integer = std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>);

/// Keeps the value, in a type that std::cmp_less accepts: it refuses bool, characters and enumerations.
template <Integer T>
constexpr auto widen(T value) noexcept {
  if constexpr (std::is_signed_v<decltype(+value)>) {
    return static_cast<std::intmax_t>(+value);
  } else {
    return static_cast<std::uintmax_t>(+value);
  }
}

/// Whether the arithmetic type `To` holds exactly this value.
template <typename To, Integer From>
constexpr bool fits(From value) noexcept {
  using Limits = std::numeric_limits<To>;
  const auto wide = widen(value);
  if constexpr (std::is_floating_point_v<To>) {
    using Wide = std::remove_const_t<decltype(wide)>;
    // The largest integers round up to a power of two that cannot be converted back.
    const auto rounded = static_cast<To>(wide);
    return rounded < static_cast<To>(std::numeric_limits<Wide>::max()) && static_cast<Wide>(rounded) == wide;
  } else {
    return std::cmp_greater_equal(wide, widen(Limits::min())) && std::cmp_less_equal(wide, widen(Limits::max()));
  }
}

[[noreturn]] void throw_bad_dimension(const std::string& value);
[[noreturn]] void throw_bad_argument(std::size_t index, const std::string& value, const char* kind, std::size_t size);

template <Integer T>
unsigned to_dimension(T value) {
  if (!fits<unsigned>(value)) throw_bad_dimension(std::to_string(widen(value)));
  return static_cast<unsigned>(value);
}

/// What converts implicitly, except floating point to an integer and a pointer to bool.
template <typename Argument, typename Parameter>
concept ArgumentFor = std::is_trivially_copyable_v<Parameter> && std::is_convertible_v<Argument, Parameter> &&
                      (!std::is_integral_v<Parameter> || Integer<std::remove_cvref_t<Argument>>);

template <typename Parameter, typename Argument>
Parameter to_parameter(std::size_t index, Argument&& argument) {
  if constexpr (std::is_arithmetic_v<Parameter> && Integer<std::remove_cvref_t<Argument>>) {
    if (!fits<Parameter>(argument)) {
      const char* integer = std::is_signed_v<Parameter> ? "signed" : "unsigned";
      const char* number = std::is_floating_point_v<Parameter> ? "floating-point" : integer;
      throw_bad_argument(index, std::to_string(widen(argument)), std::is_same_v<Parameter, bool> ? "bool" : number,
                         sizeof(Parameter));
    }
    return static_cast<Parameter>(widen(argument));
  } else {
    return std::forward<Argument>(argument);
  }
}

}  // namespace perdix::detail
