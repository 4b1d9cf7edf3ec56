#pragma once

#include <map>
#include <memory>
#include <vector>

#include "terminal/canvas.hpp"
#include "views/screen_mender.hpp"

namespace perdix::views {

/// The screens of the jobs whose tiles are shown, and of no others. It only reads, so it never resizes a job.
class TileScreens {
 public:
  explicit TileScreens(client::Location location) : location_(std::move(location)) {}

  /// False if the screen is not at hand yet. It is followed from now on.
  bool draw(const streams::Info& job, const terminal::Region& region);
  /// Lets go of the screens that have not been asked for since the last call.
  void keep_drawn();

  /// Takes a message for each screen that has one. False if none had.
  bool step();
  /// Replays a little for the screens that have missed something. False if nothing changed.
  bool mend();

  void add_waiting(std::vector<pollfd>& events) const;
  os::Timeout timeout() const;

 private:
  struct Tile {
    Tile(const streams::Info& job, const client::Location& location)
        : reader(job, location, ScreenReader::Reach::recent), mender(job, reader) {}

    ScreenReader reader;
    ScreenMender mender;
    bool is_ready = false;  // It has come to the present once, so that it does not replay the past on screen.
  };

  struct Slot {
    std::unique_ptr<Tile> tile;  // Null once it has failed, as when the job has been removed.
    bool drawn = true;
  };

  template <class Work>
  bool for_each_tile(const Work& work);

  client::Location location_;
  std::map<streams::Key, Slot> slots_;
};

}  // namespace perdix::views
