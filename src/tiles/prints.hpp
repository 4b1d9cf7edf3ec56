#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "tiles/line_format.hpp"

namespace perdix::tiles {

/// Divides what one program printed with one format into prints. A thread's n-th line is its step n. All threads run
/// the same calls, so a step belongs to the same print in each, and one thread's indexes show where prints begin.
class Prints {
 public:
  /// Steps are counted from the end where no line is missing. With `none`, all lines make one print.
  enum class Anchor : std::uint8_t { start, end, none };

  /// Sorts the lines by thread, and refers to them from then on. There is at least one, and no gap lies between them
  /// unless the anchor is `none`.
  Prints(std::span<Line> lines, Anchor anchor);

  std::size_t size() const { return bounds_.size() - 1; }
  std::size_t threads() const { return threads_.size(); }
  /// Whether each of those has as many lines as the others.
  bool is_even() const { return fewest_steps_ == bounds_.back(); }
  /// Whether each of those has gone on to a later print.
  bool has_been_left(std::size_t print) const { return anchor_ == Anchor::start && bounds_[print + 1] < fewest_steps_; }

  /// Prints are numbered in the order of time, from 0.
  template <class Visit>
  void for_each_line(std::size_t print, Visit visit) const {
    if (anchor_ == Anchor::end) print = size() - 1 - print;
    for (const Thread thread : threads_) {
      const std::size_t end = std::min(bounds_[print + 1], thread.size());
      for (std::size_t step = bounds_[print]; step < end; ++step) visit(at(thread, step));
    }
  }

 private:
  using Thread = std::span<const Line>;

  const Line& at(Thread thread, std::size_t step) const {
    return thread[anchor_ == Anchor::end ? thread.size() - 1 - step : step];
  }
  /// In every thread that has got so far.
  bool is_copy(std::size_t step, std::size_t original) const;
  std::size_t end_of_print(Thread thread, std::size_t first) const;

  Anchor anchor_;
  std::vector<Thread> threads_;
  std::vector<std::size_t> bounds_{0};  // Each print's first step, and then the end of the last.
  std::size_t fewest_steps_ = 0;
};

/// Whether any thread has printed an index twice.
bool repeats_an_index(std::span<const Line> lines);

}  // namespace perdix::tiles
