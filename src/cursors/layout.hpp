#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

namespace perdix::cursors {

/// Spells out how values are packed, by going through their types as a coder goes through their bytes.
class Layout {
 public:
  template <class... Values>
  void operator()(const Values&... values) {  // NOLINT(misc-no-recursion): no deeper than the types.
    (add(const_cast<Values&>(values)), ...);  // NOLINT(*-const-cast): `serialize` serves both ways.
  }

  /// `#` and a hash. Empty for values with no class that lists its members.
  std::string tag() const { return has_members_ ? "#" + std::to_string(hash_) : ""; }

 private:
  void spell(std::uint32_t symbol) { hash_ = (hash_ ^ symbol) * 16777619; }  // FNV-1a

  template <class T>
  void add(T& value) {
    spell('(');
    if constexpr (requires { value.serialize(*this); }) {
      has_members_ = true;
      value.serialize(*this);
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { typename T::value_type; }) {
      if constexpr (requires { typename std::tuple_size<T>::type; }) spell(std::tuple_size_v<T>);
      spell(requires { value.has_value(); } ? '?' : '*');
      (*this)(typename T::value_type{});
    } else {
      spell(sizeof(T));
    }
    spell(')');
  }

  std::uint32_t hash_ = 2166136261;
  bool has_members_ = false;
};

template <class... Values>
const std::string& layout_of(const Values&... values) {
  static const std::string tag = [&] {
    Layout layout;
    layout(values...);
    return layout.tag();
  }();
  return tag;
}

}  // namespace perdix::cursors
