// A stream's chosen metric: its recent values, and what a sparkline makes of them.
#pragma once

#include <perdix/value.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perdix::overview {

class Trend {
 public:
  static constexpr std::size_t kMaxValues = 512;

  struct Point {
    double value;
    bool follows_gap = false;  // Records are missing before it.
  };

  /// Takes one record's metrics. Unless one is `wanted`, it keeps to `loss`, else to the first with "loss" in its name,
  /// else to the first that is not `step`, and starts again when a better one turns up.
  void add(std::span<const Metric> metrics, std::string_view wanted);
  void add_gap() { has_gap_ = true; }

  bool empty() const { return points_.empty(); }
  /// Safe to show.
  const std::string& label() const { return label_; }
  double latest() const { return at(count_ - 1).value; }

  /// At most `cells` points, the oldest first. Each stands for a run of values, and is a NaN among them, else an
  /// infinity, else the one that lies furthest from its surroundings.
  std::vector<Point> extremes(int cells) const;

 private:
  const Point& at(std::size_t number) const { return points_[number % kMaxValues]; }
  std::size_t oldest() const { return count_ - points_.size(); }
  double median(std::size_t begin, std::size_t end) const;

  std::string name_;
  std::string label_;
  int preference_ = 0;
  std::vector<Point> points_;  // A ring, once it is full.
  std::size_t count_ = 0;      // Of all the values so far, which are numbered from 0.
  bool has_gap_ = false;
};

}  // namespace perdix::overview
