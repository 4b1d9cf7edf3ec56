#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "metrics/table.hpp"

namespace perdix::metrics {

/// A table's rows and columns, in the order and under the names that both CSV and data frames give them.
struct Sheet {
  struct Column {
    std::size_t metric;
    std::string name;  // UTF-8, and neither another's nor one of the fixed columns'.
  };

  /// The table must stay as it is.
  explicit Sheet(const Table& table);

  /// Each span has an element for each row. `types` is left as it is where the metric has no value.
  void copy_column(std::size_t column, std::span<Type> types, std::span<std::uint64_t> bits) const;

  std::vector<const Stream*> streams;  // Those that have rows. Each one's rows follow the last one's.
  std::vector<Column> columns;
  std::size_t rows = 0;
};

}  // namespace perdix::metrics
