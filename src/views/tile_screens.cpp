#include "views/tile_screens.hpp"

namespace perdix::views {

// A tile that cannot have its screen shows the job's last lines, which is no reason to end the overview.
template <class Work>
bool TileScreens::for_each_tile(const Work& work) {
  bool any = false;
  for (auto& [key, slot] : slots_) {
    try {
      if (slot.tile && work(*slot.tile)) any = true;
    } catch (const Error&) {
      slot.tile.reset();
      any = true;
    }
  }
  return any;
}

bool TileScreens::draw(const streams::Info& job, const terminal::Region& region) {
  const auto [found, is_new] = slots_.try_emplace(job.key);
  Slot& slot = found->second;
  slot.drawn = true;
  try {
    if (is_new) slot.tile = std::make_unique<Tile>(job, location_);
  } catch (const Error&) {
    return false;
  }
  if (!slot.tile || !slot.tile->is_ready || !slot.tile->reader.screen().has_begun()) return false;
  slot.tile->reader.screen().draw(region.canvas(), region.rect());
  return true;
}

void TileScreens::keep_drawn() {
  std::erase_if(slots_, [](const auto& entry) { return !entry.second.drawn; });
  for (auto& [key, slot] : slots_) slot.drawn = false;
}

bool TileScreens::step() {
  return for_each_tile([](Tile& tile) {
    const bool stepped = tile.reader.step();
    const bool was_ready = tile.is_ready;
    tile.is_ready = was_ready || (!stepped && tile.reader.is_caught_up()) || tile.reader.gaps() > 0;
    return stepped || tile.is_ready != was_ready;
  });
}

bool TileScreens::mend() {
  return for_each_tile([](Tile& tile) {
    tile.mender.work();
    return tile.reader.take_news().changed;
  });
}

void TileScreens::add_waiting(std::vector<pollfd>& events) const {
  for (const auto& [key, slot] : slots_) {
    if (slot.tile) events.insert(events.end(), {slot.tile->reader.waiting(), slot.tile->mender.waiting()});
  }
}

os::Timeout TileScreens::timeout() const {
  os::Timeout soonest;
  for (const auto& [key, slot] : slots_) {
    if (slot.tile) soonest = os::sooner(soonest, os::sooner(slot.tile->reader.timeout(), slot.tile->mender.timeout()));
  }
  return soonest;
}

}  // namespace perdix::views
