#include "tiles/assembly.hpp"

#include <perdix/error.hpp>

#include "streams/name.hpp"
#include "tiles/prints.hpp"

namespace perdix::tiles {
namespace {

/// 16 times what Triton allows.
constexpr u64 kMaxElements = u64{1} << 24;

/// Lines of a series whose steps can be counted together.
struct Stretch {
  Prints prints;
  bool follows_gap;
  bool has_all_threads;
};

class Assembler {
 public:
  Assembler(LaunchLines& launch, const Integrity& integrity);
  void pass_on(const TileSink& sink);

 private:
  std::vector<Stretch> divide(Series& series) const;
  /// Whether every line of the print is known to be there.
  bool is_whole(const Stretch& stretch, std::size_t print) const;
  void set_shape(Tile& tile, std::size_t use, const Stretch& stretch, std::size_t print) const;

  LaunchLines& launch_;
  Integrity integrity_;
  std::vector<bool> is_shape_proven_;  // For each use, by a whole print that has its largest indexes.
};

Shape shape_of(const LineFormat& format, const Prints& prints, std::size_t print) {
  u64 indexes = 0;
  prints.for_each_line(print, [&indexes](const Line& line) { indexes |= line.index; });
  return format.shape_for(indexes);
}

void fill(Tile& tile, const LineFormat& format, const Prints& prints, std::size_t print) {
  u64 elements = 1;
  for (const u32 extent : tile.shape) elements *= extent;
  if (elements > kMaxElements) {
    throw Error("the indexes of " + streams::quoted(tile.operand.label) + " span " + std::to_string(elements) +
                " elements, more than any tile of Triton's; choose another with --label");
  }
  tile.bits.assign(elements, 0);
  tile.states.assign(elements, State::missing);
  tile.conflicts.clear();
  prints.for_each_line(print, [&](const Line& line) {
    const std::size_t element = format.element_at(line.index, tile.shape);
    State& state = tile.states[element];
    if (state == State::missing) {
      state = State::known;
      tile.bits[element] = line.bits;
    } else if (state == State::known && tile.bits[element] != line.bits) {
      state = State::conflicting;
      if (tile.conflicts.size() < Tile::kMaxConflicts) {
        tile.conflicts.push_back({element, {tile.bits[element], line.bits}});
      }
    }
  });
}

Assembler::Assembler(LaunchLines& launch, const Integrity& integrity)
    : launch_(launch), integrity_(integrity), is_shape_proven_(launch.uses.size(), integrity.is_whole) {
  for (auto& [key, series] : launch.series) {
    if (is_shape_proven_[key.second]) continue;
    const auto& [format, indexes] = launch.uses[key.second];
    const std::vector<Stretch> stretches = divide(series);
    const Stretch& first = stretches.front();
    is_shape_proven_[key.second] =
        is_whole(first, 0) && shape_of(*format, first.prints, 0) == format->shape_for(indexes);
  }
}

std::vector<Stretch> Assembler::divide(Series& series) const {
  using Anchor = Prints::Anchor;
  const std::span<Line> lines = series.lines;
  std::vector<Stretch> stretches;
  const auto add = [&](std::span<Line> some, Anchor anchor) {
    Prints prints(some, anchor);
    const bool has_all_threads = prints.threads() == series.blocks.size() * launch_.threads_in_block;
    stretches.push_back({std::move(prints), anchor != Anchor::start, has_all_threads});
  };
  if (!series.breaks.empty() && !repeats_an_index(lines)) {
    add(lines, Anchor::none);
    return stretches;
  }

  std::size_t first = 0;
  for (std::size_t part = 0; part <= series.breaks.size(); ++part) {
    const std::size_t end = part < series.breaks.size() ? series.breaks[part] : lines.size();
    const bool follows_gap = part != 0 || series.gaps_before_first > integrity_.harmless_gaps;
    add(lines.subspan(first, end - first), follows_gap ? Anchor::end : Anchor::start);
    first = end;
  }
  // A gap that seemed to be over has taken lines after all, if a launch that has ended lacks some.
  if (integrity_.is_whole && series.gaps_before_first != 0 && !stretches.front().prints.is_even()) {
    stretches.clear();
    add(lines, Anchor::end);
  }
  return stretches;
}

bool Assembler::is_whole(const Stretch& stretch, std::size_t print) const {
  return !stretch.follows_gap && stretch.has_all_threads &&
         ((integrity_.is_whole && stretch.prints.is_even()) || stretch.prints.has_been_left(print));
}

void Assembler::set_shape(Tile& tile, std::size_t use, const Stretch& stretch, std::size_t print) const {
  const auto& [format, indexes] = launch_.uses[use];
  const bool is_own = is_whole(stretch, print);
  tile.shape = is_own ? shape_of(*format, stretch.prints, print) : format->shape_for(indexes);
  tile.may_be_larger = !is_own && !is_shape_proven_[use] && format->allows_larger_than(tile.shape);
}

void Assembler::pass_on(const TileSink& sink) {
  Tile tile;
  tile.launch = launch_.number;
  for (auto& [key, series] : launch_.series) {
    const LineFormat& format = *launch_.uses[key.second].format;
    const std::vector<Stretch> stretches = divide(series);
    tile.program = key.first;
    tile.operand = format.operand();
    tile.print = tile.prints = 0;
    for (const Stretch& stretch : stretches) tile.prints += stretch.prints.size();
    for (const Stretch& stretch : stretches) {
      tile.follows_gap = stretch.follows_gap;
      for (std::size_t print = 0; print < stretch.prints.size(); ++print) {
        ++tile.print;
        set_shape(tile, key.second, stretch, print);
        fill(tile, format, stretch.prints, print);
        sink(tile);
      }
    }
  }
}

}  // namespace

void assemble(LaunchLines& launch, const Integrity& integrity, const TileSink& sink) {
  Assembler(launch, integrity).pass_on(sink);
}

}  // namespace perdix::tiles
