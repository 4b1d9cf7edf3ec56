// How a reader's stages hand what they hold back to those of a named cursor's next reader.
//
// A stage's state is only a cache. It is stored under the layout of its classes, so after a change to their members the
// next reader does not find it, and prints the stage's text in its place.
#pragma once

#include <string_view>

#include "cursors/layout.hpp"
#include "cursors/packing.hpp"
#include "output/printer.hpp"

namespace perdix::output {

/// The output of a stream on its own stops in the middle of a line.
constexpr std::string_view kOpenLine = "open line";

/// `text` is what a reader without this stage would have to print.
template <class... Values>
void hold(std::vector<cursors::Held>& held, std::string_view stage, std::string text, const Values&... values) {
  held.push_back({std::string(stage) + cursors::layout_of(values...), cursors::pack(values...), std::move(text)});
}

inline bool has(const std::vector<cursors::Held>& held, std::string_view stage) {
  return std::ranges::any_of(
      held, [stage](const cursors::Held& each) { return each.stage.substr(0, each.stage.find('#')) == stage; });
}

/// Takes the stage's part out of `held`, if it has one that fits the values.
template <class... Values>
bool take_back(std::vector<cursors::Held>& held, std::string_view stage, Values&... values) {
  std::optional<std::string> state = cursors::take_state(held, std::string(stage) + cursors::layout_of(values...));
  if (state) cursors::unpack(std::move(*state), values...);
  return state.has_value();
}

}  // namespace perdix::output
