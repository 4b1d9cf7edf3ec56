#include "warps/warp_map.hpp"

namespace perdix::warps {

Spot WarpMap::at(Warp warp) const { return std::prev(runs_.upper_bound(warp.block))->second.at(warp.index); }

Spot WarpMap::set(Warp warp, Spot spot) {
  auto next = runs_.upper_bound(warp.block);
  auto run = std::prev(next);
  const Spot before = run->second.at(warp.index);
  if (before == spot) return before;

  if (next == runs_.end() || next->first != warp.block + 1)
    next = runs_.emplace_hint(next, warp.block + 1, run->second);
  if (run->first != warp.block) run = runs_.emplace_hint(next, warp.block, run->second);
  run->second.at(warp.index) = spot;
  if (next->second == run->second) runs_.erase(next);
  if (run != runs_.begin() && std::prev(run)->second == run->second) runs_.erase(run);
  return before;
}

}  // namespace perdix::warps
