// The list and the tiles: one page of streams, the one that holds the selected stream.
#pragma once

#include <functional>
#include <span>

#include "overview/board.hpp"
#include "overview/line_view.hpp"

namespace perdix::overview {

/// Fills a region with a job's screen. False if that is not at hand yet, and its last lines must do.
using DrawScreen = std::function<bool(const streams::Info&, const terminal::Region&)>;

struct Scene {
  std::span<const Stream* const> streams;  // Not empty.
  int selected;
  Look look;
  const DrawScreen& draw_screen;
  Time now;
};

/// A pause that is long enough to be told where there is no column for it.
inline constexpr Time kLongQuiet = 10 * kSecond;

/// How a view lays streams out: how far apart in their order the neighbours on screen are, and how many a page holds.
struct Grid {
  int down = 1;
  int across = 1;
  int page = 1;
  bool has_quiet_column = false;
};

Grid list_grid(terminal::Size size, int count);
Grid tile_grid(terminal::Size size, int count);

void draw_list(const terminal::Region& region, const Scene& scene);
void draw_tiles(const terminal::Region& region, const Scene& scene);

/// A title and, below it, the stream's screen or last lines.
void draw_tile(const terminal::Region& region, const Scene& scene, const Stream& stream, bool selected);

text::Style name_style(const Source& source);
text::Style state_style(const Stream& stream);
text::Style unread_style(const Stream& stream);
/// Empty for none. A `+` says that lines were skipped, and so not counted.
std::string unread_text(const Stream& stream);
/// Empty unless it has been quiet for kLongQuiet.
std::string long_quiet_text(const Stream& stream, Time now);
/// A long pause, and bytes a second or a token stream's rate and time to its first token: as many as are known.
std::vector<std::string> pace_texts(const Stream& stream, Time now);
/// What the job said when it asked for attention, while it is flagged.
std::string call_text(const Stream& stream);

}  // namespace perdix::overview
