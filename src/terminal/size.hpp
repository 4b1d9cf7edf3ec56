#pragma once

namespace perdix::terminal {

struct Size {
  int columns;
  int rows;

  bool operator==(const Size&) const = default;
};

/// Counted from 0, from the top left.
struct Point {
  int column = 0;
  int row = 0;

  bool operator==(const Point&) const = default;

  template <class Coder>
  void serialize(Coder& coder) {
    coder(column, row);
  }
};

struct Rect {
  int column = 0;
  int row = 0;
  int columns = 0;
  int rows = 0;

  bool operator==(const Rect&) const = default;
};

}  // namespace perdix::terminal
