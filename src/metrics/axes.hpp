// Where steps and values lie among a panel's dots, and how they are labelled.
#pragma once

#include <string>
#include <vector>

#include "metrics/table.hpp"

namespace perdix::metrics {

// A braille character's dots.
constexpr int kDotsAcross = 2;
constexpr int kDotsDown = 4;

struct Tick {
  int cell;  // From the left, or from the top.
  std::string label;
};

class StepAxis {
 public:
  StepAxis(Step lowest, Step highest, int cells);

  /// From the left. It never falls as the step rises.
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and `lround` is a call for each node.
  int dot(Step step) const { return static_cast<int>((static_cast<double>(offset(step)) * scale_) + 0.5); }
  /// Far enough apart for their labels.
  std::vector<Tick> ticks() const;

 private:
  /// Unsigned, since two steps can be further apart than a Step holds.
  std::uint64_t offset(Step step) const {
    return static_cast<std::uint64_t>(step) - static_cast<std::uint64_t>(lowest_);
  }

  Step lowest_;
  Step highest_;
  double scale_;
};

class ValueAxis {
 public:
  /// The ends are finite, and for a logarithmic one positive. With `lowest` above `highest` it shows nothing.
  ValueAxis(double lowest, double highest, bool is_log, int cells);

  bool is_log() const { return is_log_; }
  bool shows(double value) const { return value >= lowest_ && value <= highest_; }
  /// For a value that it shows: from 0 at the bottom to 1 at the top, and in dots from the top.
  double height(double value) const;
  int dot(double value) const;

  /// Its two ends, and round values between them.
  std::vector<Tick> ticks() const;
  /// With enough digits to tell the ends apart.
  std::string label(double value) const;

 private:
  double scaled(double value) const;
  std::vector<double> round_values() const;

  double lowest_;
  double highest_;
  bool is_log_;
  int cells_;
  double bottom_ = 0;
  double span_ = 0;
  int digits_ = 4;
};

}  // namespace perdix::metrics
