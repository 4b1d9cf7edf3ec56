// A file into a stream and out again, through the real `perdix`.
#pragma once

#include "bench/harness/record.hpp"
#include "os/files.hpp"

namespace perdix::bench {

/// Bytes of every value, in blocks of 1 MiB that all differ.
void write_input(const os::Path& path, u64 bytes);
/// Into the stream kStreamName.
void pipe_in(const os::Path& perdix, const os::Path& input);
/// Throws a Mismatch unless `perdix cat --raw` gives the file's bytes.
void read_back(const os::Path& perdix, const std::string& stream, const os::Path& input);

}  // namespace perdix::bench
