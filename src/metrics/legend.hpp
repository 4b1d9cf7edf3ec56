#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "metrics/curve.hpp"
#include "terminal/canvas.hpp"

namespace perdix::metrics {

/// Gives each stream a letter and a colour. Where there are too many to tell apart, the ranks of a run share theirs.
class Legend {
 public:
  struct Entry {
    std::vector<const Stream*> streams;
    std::string letter;
    text::Style style;
    std::string label;
  };

  static constexpr std::size_t kMaxGroups = 12;
  static constexpr std::size_t kMaxStrays = 3;

  /// For the streams that have a curve in these charts.
  Legend(const Table& table, std::span<const Chart> charts);

  /// Gives entries of their own to the streams that stray furthest from those with which they share one.
  void single_out_strays(std::span<const Chart> charts, bool is_log);

  /// Strays come last.
  const std::vector<Entry>& entries() const { return entries_; }
  std::size_t entry_of(const Stream& stream) const { return entry_by_stream_.at(&stream); }
  bool has_one_stream() const { return entry_by_stream_.size() == 1; }
  /// Safe to show.
  std::string title(const Stream& stream) const;

  /// Labels are shortened if that is needed to stay within `max_rows`.
  int rows(int columns, int max_rows) const { return lay_out(columns, max_rows).back().row + 1; }
  void draw(const terminal::Region& region) const;

 private:
  void finish_entries();
  std::string label_of(const std::vector<const Stream*>& streams) const;
  std::vector<terminal::Rect> lay_out(int columns, int max_rows) const;

  const Table* table_;
  std::vector<Entry> entries_;
  std::unordered_map<const Stream*, std::size_t> entry_by_stream_;
};

}  // namespace perdix::metrics
