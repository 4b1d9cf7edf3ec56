// A log's state in one file. It stands for the segments that have expired, and spares a start the other ones' indexes.
#pragma once

#include <optional>

#include "history/log.hpp"

namespace perdix::history {

struct Summary {
  Log log;                // Without marks, and without the sizes of files.
  u32 whole_through = 0;  // Later segments may hold chunks that it lacks.
  bool is_brief = false;  // It has only the clipped streams, so every segment has to be replayed on top of it.
};

/// Nothing if no copy is sound. Throws TooNew.
std::optional<Summary> read_summary(const os::Path& root, u64 producer);

std::string encode_summary(const Log& log);

}  // namespace perdix::history
