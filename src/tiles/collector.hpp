#pragma once

#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "records/formats.hpp"
#include "streams/stream.hpp"
#include "tiles/assembly.hpp"

namespace perdix::tiles {

struct Selection {
  std::optional<u32> launch;
  std::optional<Index3> program;
  std::optional<std::string> label;
  std::optional<std::size_t> print;
};

/// Gathers Triton's lines from a stream. It makes no text, and keeps 16 bytes for each selected line.
class Collector {
 public:
  /// What the stream has, whether or not it is selected.
  struct Contents {
    std::set<std::string> labels;
    std::set<u32> launches;
    u64 kernel_records = 0;
    u64 unreadable = 0;  // Lines that begin as Triton's do, and go on otherwise.
    std::string unreadable_format;
    std::map<std::string, streams::Gap> gaps;  // By reason.
  };

  explicit Collector(Selection selection = {}) : selection_(std::move(selection)) {}

  /// Throws an Error for frames that no writer makes.
  void take(const streams::Event& event);

  const Contents& contents() const { return contents_; }
  /// Launches come in the order in which they began to print. Returns the number of tiles.
  std::size_t for_each_tile(const TileSink& sink);

 private:
  struct Defined {
    std::shared_ptr<const records::ParsedFormat> parsed;
    std::shared_ptr<const LineFormat> line;  // Null if it cannot be read.
  };

  struct Launch {
    LaunchLines lines;
    // Frames are counted, from 1.
    u64 first_frame = 0;
    u64 last_frame = 0;
    std::size_t gaps_before = 0;
  };

  struct GapPlace {
    u64 frames_before;
    const Launch* next_writer = nullptr;
  };

  void note(const streams::Gap& gap);
  void define(const records::Frame& frame);
  void take(const records::Frame& frame);
  Launch& launch_of(const records::Frame& frame);
  void take_lines(const records::Frame& frame, const Defined& format, LaunchLines& launch);
  bool add(Series& series, const records::DevicePlace& place, Index3 block_shape, const LineFormat::Element& element);
  void note_unreadable(const Defined& format, u64 lines);
  Integrity integrity_of(const Launch& launch) const;

  Selection selection_;
  Contents contents_;
  std::unordered_map<u64, Defined> formats_;  // Only those that resemble Triton's.
  std::deque<Launch> launches_;
  std::map<std::tuple<u32, Index3, Index3>, Launch*> by_number_and_shapes_;
  std::vector<GapPlace> gaps_;
  u64 frames_ = 0;
  bool has_ended_well_ = false;
  std::string scratch_;
};

}  // namespace perdix::tiles
