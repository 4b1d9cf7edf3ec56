#pragma once

#include <memory>

#include "output/printer.hpp"

namespace perdix::output {

/// Which records are shown.
struct Filter {
  static constexpr detail::u64 kNever = ~detail::u64{0};

  detail::u64 earliest = 0;
  detail::u64 latest = kNever;
  Level lowest = Level::trace;

  bool passes_all() const { return earliest == 0 && latest == kNever && lowest == Level::trace; }
  bool passes(const records::Record& record) const {
    return record.time >= earliest && record.time <= latest && record.level >= lowest;
  }
};

/// Passes on the records that pass, and every gap: nothing says what the missing records' times and levels were.
std::unique_ptr<Printer> make_filtering_printer(const Filter& filter, Printer& printer);

}  // namespace perdix::output
