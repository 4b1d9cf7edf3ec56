#pragma once

#include <array>
#include <cstdint>
#include <map>

namespace perdix::warps {

/// Where a warp last logged: one of these two, or a number that `Sites` has given to a line.
using Spot = std::uint16_t;
constexpr Spot kNever = 0;
constexpr Spot kNoSite = 1;

constexpr std::uint32_t kMaxWarpsInBlock = 32;

struct Warp {
  std::uint64_t block;  // Counted along x, then y, then z.
  std::uint32_t index;  // Within its block.
};

/// The spot of each warp of a launch. Neighbouring blocks that are alike share an entry, so its size follows from how
/// irregular the launch is, and not from how large.
class WarpMap {
 public:
  using Block = std::array<Spot, kMaxWarpsInBlock>;

  Spot at(Warp warp) const;
  /// Returns the spot that it had.
  Spot set(Warp warp, Spot spot);

  std::size_t entries() const { return runs_.size(); }

  /// Calls `visit(first, last, block)` for each run of like blocks, of a grid with this many.
  template <class Visit>
  void for_each_run(std::uint64_t blocks, Visit visit) const {
    for (auto run = runs_.begin(); run != runs_.end() && run->first < blocks; ++run) {
      const auto next = std::next(run);
      visit(run->first, (next == runs_.end() ? blocks : next->first) - 1, run->second);
    }
  }

 private:
  std::map<std::uint64_t, Block> runs_{{0, Block{}}};  // Each lasts until the next.
};

}  // namespace perdix::warps
