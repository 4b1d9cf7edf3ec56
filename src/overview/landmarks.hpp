#pragma once

#include <deque>
#include <optional>

#include "overview/timeline.hpp"

namespace perdix::overview {

/// Ties the lines of one stream's timeline to places in the stream, so that a reading which starts elsewhere can find
/// the same line.
class Landmarks {
 public:
  /// The line that is `lines_before` the end of the timeline, once the stream has been read up to `offset`.
  struct Anchor {
    std::uint64_t offset;
    std::uint64_t lines_before;
  };

  explicit Landmarks(Timeline& timeline) : timeline_(timeline) {}

  /// How far the stream has been read, in stored bytes.
  std::uint64_t position() const { return position_; }
  /// How many more may be read before `note` is due. Never 0.
  std::uint64_t room() const;
  /// Returns whether `note` is due.
  bool advance(std::uint64_t bytes);
  /// For bytes that make no lines.
  void pass(std::uint64_t bytes);
  /// The timeline must be up to date for this and for `anchor_of`.
  void note();
  Anchor anchor_of(Timeline::Number line) const;

  /// Has the timeline held at that line as soon as it comes.
  void seek(Anchor anchor) { sought_ = anchor; }
  std::optional<Timeline::Number> found() const { return found_; }

 private:
  struct Landmark {
    std::uint64_t offset;
    Timeline::Number end;
  };

  static constexpr std::uint64_t kSpacing = std::uint64_t{16} << 10;

  bool has_reached_sought() const { return sought_ && position_ >= sought_->offset; }

  Timeline& timeline_;
  std::deque<Landmark> landmarks_;
  std::uint64_t position_ = 0;
  std::uint64_t unnoted_ = 0;
  std::optional<Anchor> sought_;
  std::optional<Timeline::Number> found_;
};

}  // namespace perdix::overview
