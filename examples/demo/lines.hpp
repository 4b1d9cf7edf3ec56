// What one thread does with one text, on a GPU and on the host alike.
#pragma once

#include <cstddef>
#include <perdix/writer.hpp>

#ifdef __CUDACC__
#define DEMO_HOST_DEVICE __host__ __device__
#else
#define DEMO_HOST_DEVICE
#endif

namespace demo {

struct Text {
  perdix::Writer out;
  const char* bytes;
  std::size_t size;
};

/// Writes each line as a record, spread evenly over `seconds`. Being one thread's records, they stay in order.
template <class Stopwatch>
DEMO_HOST_DEVICE void write_lines(const Text& text, double seconds, const Stopwatch& stopwatch) {
  for (std::size_t begin = 0, end = 0; begin < text.size; begin = end) {
    while (end < text.size && text.bytes[end] != '\n') ++end;
    if (end < text.size) ++end;
    text.out.write(text.bytes + begin, end - begin);
    if (seconds > 0) stopwatch.wait_until(seconds * static_cast<double>(end) / static_cast<double>(text.size));
  }
}

}  // namespace demo
