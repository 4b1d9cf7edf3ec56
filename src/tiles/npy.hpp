// Tiles as NumPy's files.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "tiles/tile.hpp"

namespace perdix::tiles {

/// A complete tile is a plain array. Any other has the fields `value`, `missing` and `conflicting`, so that no program
/// takes it for complete. `missing` is true wherever there is no single value.
std::string npy_of(const Tile& tile);

/// Names such as `tile.launch3.pid0-1-0.print1.npy`. No two are the same, even where case is ignored.
class FileNames {
 public:
  std::string next(const Tile& tile);
  /// Whether `next` could have given it.
  static bool is_one(std::string_view name);

 private:
  std::unordered_map<std::string, std::size_t> uses_;
};

}  // namespace perdix::tiles
