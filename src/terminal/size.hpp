#pragma once

namespace perdix::terminal {

struct Size {
  int columns;
  int rows;
};

}  // namespace perdix::terminal
