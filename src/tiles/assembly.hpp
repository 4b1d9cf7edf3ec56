// Makes tiles of one launch's lines. README.md has the rules.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "tiles/line_format.hpp"

namespace perdix::tiles {

/// What one program printed with one format.
struct Series {
  std::vector<Line> lines;
  std::vector<Index3> blocks;       // More than one for a cluster.
  std::vector<std::size_t> breaks;  // The lines that have a gap just before them, but for the first.
  // How many gaps the stream had before its first and its last line.
  std::size_t gaps_before_first = 0;
  std::size_t gaps_before_last = 0;
};

struct LaunchLines {
  struct Use {
    std::shared_ptr<const LineFormat> format;
    u64 indexes = 0;  // The bitwise or of all, also of programs that are not selected.
  };

  u32 number = 0;
  u32 threads_in_block = 0;
  std::vector<Use> uses;                                    // In the order of their first lines.
  std::map<std::pair<Index3, std::size_t>, Series> series;  // By program and use.
};

/// What the rest of the stream says about a launch.
struct Integrity {
  std::size_t harmless_gaps = 0;  // This many of the stream's first gaps were over before it began.
  bool is_whole = false;          // It has ended, and no gap touches it.
};

using TileSink = std::function<void(const Tile&)>;

/// Passes on one tile at a time, by program, use and print. It reorders lines, but gives the same when called again.
void assemble(LaunchLines& launch, const Integrity& integrity, const TileSink& sink);

}  // namespace perdix::tiles
