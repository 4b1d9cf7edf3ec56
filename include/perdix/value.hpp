#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace perdix {

/// What a record was printed from, exactly. A double holds every narrower floating-point number, a null `%s` is
/// `std::nullptr_t`, and an array is a list for each of its dimensions.
// NOLINTNEXTLINE(misc-no-recursion)
struct Value
    : std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, std::vector<Value>> {
  using variant::variant;
};

/// A named number. Its value is a bool, an integer or a double.
struct Metric {
  std::string name;
  Value value;
};

}  // namespace perdix
