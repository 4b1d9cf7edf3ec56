#pragma once

namespace perdix::terminal {

struct Size {
  int columns;
  int rows;

  bool operator==(const Size&) const = default;
};

}  // namespace perdix::terminal
