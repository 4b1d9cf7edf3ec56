// The product's own sources once more, on the checker's atomics. The model may link none of its libraries.
#include "model/seam.hpp"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "producer/host_ring.cpp"
#include "records/decoder.cpp"
#include "records/formats.cpp"
#include "records/frame.cpp"
#include "ring/frame_reader.cpp"
#include "ring/ring_set.cpp"
// NOLINTEND(bugprone-suspicious-include)
