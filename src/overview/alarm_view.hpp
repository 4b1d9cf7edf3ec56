// Which stream first had a number that was not finite, and the rows that say so.
#pragma once

#include <span>

#include "overview/board.hpp"
#include "terminal/canvas.hpp"

namespace perdix::overview {

struct EarliestAlarm {
  const Stream* stream = nullptr;  // Null if none has an alarm.
  std::size_t among = 0;           // How many have one, or 0 if it was not compared with others.
};

EarliestAlarm earliest_alarm(std::span<const Stream* const> streams);

/// Returns how many of the region's rows it took: none, one, or two for words that need them.
int draw_alarm(const terminal::Region& region, const EarliestAlarm& alarm);

}  // namespace perdix::overview
