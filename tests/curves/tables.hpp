#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "metrics/csv.hpp"
#include "metrics/table.hpp"

namespace perdix::test {

inline Metric at_step(std::int64_t step) { return {"step", step}; }

class Tables : public testing::Test {
 protected:
  std::size_t open(const std::string& name, std::uint32_t run = 1) {
    table_.add_stream({.definition = {name, run}});
    return table_.streams().size() - 1;
  }
  /// The Nth record is written at N seconds.
  void write(std::size_t stream, const std::vector<Metric>& metrics) {
    table_.add_record(stream, ++records_ * 1'000'000'000, metrics);
  }

  std::string csv(bool for_terminal = false) const {
    std::string text;
    metrics::write_csv(metrics::Sheet(table_), for_terminal, [&](std::string_view piece) { text += piece; });
    return text;
  }

  metrics::Table table_;
  std::uint64_t records_ = 0;
};

}  // namespace perdix::test
