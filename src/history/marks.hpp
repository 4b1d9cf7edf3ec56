#pragma once

#include <map>

#include "history/files.hpp"

namespace perdix::history {

/// What readers have done to a stream. It lies in a file beside the segments, since a finished log takes no more
/// chunks.
struct Mark {
  u64 seen_calls = 0;  // Of the job's calls for attention.
  bool removed = false;
  bool is_erased = false;  // A removed stream's text and name are off the disk.
};
using Marks = std::map<u32, Mark>;  // By stream.

/// None if the file is missing or damaged, which brings streams back but never hides one.
Marks read_marks(const os::Path& root, u64 producer);
/// Returns the size of the file.
u64 write_marks(const os::Path& root, u64 producer, const Marks& marks);

}  // namespace perdix::history
