// How a reader's stages hand what they hold back to those of a named cursor's next reader.
#pragma once

#include <algorithm>
#include <string_view>

#include "cli/printer.hpp"
#include "cursors/packing.hpp"

namespace perdix::ring {

template <class Coder>
void serialize(Coder& coder, DevicePlace& place) {
  coder(place.block, place.thread);
}

/// Without its text, which it does not own.
template <class Coder>
void serialize(Coder& coder, Record& record) {
  coder(record.time, record.level, record.role, record.place);
}

}  // namespace perdix::ring

namespace perdix::cli {

/// The output of a stream on its own stops in the middle of a line.
constexpr std::string_view kOpenLine = "open line";

/// `text` is what a reader without this stage would have to print.
template <class... Values>
void hold(std::vector<cursors::Held>& held, std::string_view stage, std::string text, const Values&... values) {
  held.push_back({std::string(stage), cursors::pack(values...), std::move(text)});
}

inline bool has(const std::vector<cursors::Held>& held, std::string_view stage) {
  return std::ranges::find(held, stage, &cursors::Held::stage) != held.end();
}

/// Takes the stage's part out of `held`, if it has one.
template <class... Values>
bool take_back(std::vector<cursors::Held>& held, std::string_view stage, Values&... values) {
  const auto found = std::ranges::find(held, stage, &cursors::Held::stage);
  if (found == held.end()) return false;
  cursors::unpack(std::move(found->state), values...);
  held.erase(found);
  return true;
}

}  // namespace perdix::cli
