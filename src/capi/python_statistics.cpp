// What `perdix.stats` and `perdix.watch` call, beside `print`. Arrays come packed. As in python.cpp, none of it is
// stable.
#include <array>
#include <optional>

#include "capi/boundary.hpp"
#include "capi/gpu.hpp"
#include "capi/packed.hpp"
#include "statistics/watch.hpp"

namespace perdix::capi {
namespace {

using statistics::Watch;

template <class Work>
perdix_status guarded_on(int device, Work work) {
  return guarded([&] {
    std::optional<OnDevice> gpu;
    if (device != producer::Array::kHost) gpu.emplace(device);
    work();
  });
}

}  // namespace

extern "C" {

/// The text that `print` would make of the array and its number of rows. It waits for the GPU.
perdix_status perdix_python_statistics_text(const char* packed, const char* field, char* text, size_t capacity) {
  const producer::Array array = take_array(packed);
  return guarded_on(array.device, [&] {
    static constexpr std::array<std::int64_t, 1> kShape{format::Statistics::kNumbers};
    const format::Statistics numbers =
        statistics::Processor::of(array.device).fetch(summarize(array, packed).get(), array.cuda_stream);
    const producer::Array on_host{&numbers, producer::Array::kHost, PERDIX_TYPE_FLOAT, 64, kShape};
    const std::string made = producer::ArraysRecord(field, {&on_host, 1}).text();
    give(made.c_str(), made.size() + 1, text, capacity, "text");
  });
}

perdix_status perdix_python_watch_create(int64_t step, Watch** watch) {
  return guarded([&] { *watch = new Watch(step); });
}

void perdix_python_watch_free(Watch* watch) { delete watch; }

/// `packed` has the tensor, its number of rows, and any inputs of its module.
perdix_status perdix_python_watch_probe(Watch* watch, perdix_stream* stream, uint32_t site, const char* label,
                                        size_t label_bytes, int is_scaled, const char* packed, size_t packed_bytes) {
  const char* const end = packed + packed_bytes;
  Watch::Sighting sighting{site, {label, label_bytes}, is_scaled != 0, {take_array(packed), take_array(packed)}};
  std::array<producer::Array, statistics::Probe::kMaxInputs> inputs;
  std::size_t count = 0;
  while (packed != end && count < inputs.size()) inputs.at(count++) = take_array(packed);
  sighting.inputs = std::span(inputs).first(count);
  return guarded_on(sighting.subject.array.device, [&] { watch->probe(stream->stream, sighting); });
}

perdix_status perdix_python_watch_advance(Watch* watch, int device, int64_t to, CUstream_st* cuda_stream) {
  return guarded_on(device, [&] { watch->advance(device, to, cuda_stream); });
}

void perdix_python_watch_start_others_at(Watch* watch, int64_t step) { watch->start_others_at(step); }

perdix_status perdix_python_watch_latest(Watch* watch, int device, uint32_t site, CUstream_st* cuda_stream,
                                         const void** address) {
  return guarded_on(device, [&] { *address = watch->latest(device, site, cuda_stream); });
}

}  // extern "C"
}  // namespace perdix::capi
