// Tiles as harmless text.
#pragma once

#include <string>

#include "tiles/tile.hpp"

namespace perdix::tiles {

/// Whole lines: which tile it is, its shape, all that is odd about its elements, and what is not known about it.
std::string heading(const Tile& tile);

/// Nested lists, as NumPy prints them, with `--` for a missing element and `??` for a conflicting one. Unless
/// `in_full`, a large tile shows only the ends of each axis.
std::string draw(const Tile& tile, bool in_full);

}  // namespace perdix::tiles
