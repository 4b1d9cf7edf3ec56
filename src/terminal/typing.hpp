// What prompts that take keys have in common.
#pragma once

#include <string>

#include "terminal/keys.hpp"
#include "utf8/utf8.hpp"

namespace perdix::terminal {

constexpr Key control(char32_t letter) { return {letter, Key::ctrl}; }

constexpr bool is_backspace(Key key) { return key == Key{Key::backspace} || key == control('h'); }

inline void erase_last_character(std::string& utf8) {
  while (!utf8.empty() && text::is_continuation(utf8.back())) utf8.pop_back();
  if (!utf8.empty()) utf8.pop_back();
}

}  // namespace perdix::terminal
