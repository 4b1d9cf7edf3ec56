#include "tiles/tile.hpp"

#include <algorithm>

namespace perdix::tiles {

bool Tile::is_complete() const {
  return std::ranges::all_of(states, [](State state) { return state == State::known; });
}

Shape Tile::index_of(std::size_t element) const {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- != 0; element /= shape[axis]) index[axis] = element % shape[axis];
  return index;
}

}  // namespace perdix::tiles
