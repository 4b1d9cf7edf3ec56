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

/// Where the watch works for a device.
Watch::Place place_of(int device, detail::ProducerCore* core) {
  return {device, device != producer::Array::kHost && gpu_failure(device, core) != nullptr};
}

template <class Work>
void work_on(int device, Work work) {
  std::optional<OnDevice> gpu;
  if (device != producer::Array::kHost) gpu.emplace(device);
  work();
}

}  // namespace

extern "C" {

/// The text that `print` would make of the array and its number of rows. It waits for the GPU.
perdix_status perdix_python_statistics_text(const char* packed, const char* field, char* text, size_t capacity) {
  return guarded([&] {
    static constexpr std::array<std::int64_t, 1> kShape{format::Statistics::kNumbers};
    HostCopies copies(nullptr);
    const producer::Array given_array = take_array(packed);
    const statistics::Subject subject = readable_subject(given_array, take_array(packed), copies);
    const producer::Array& array = subject.array;
    format::Statistics numbers{};
    work_on(array.device, [&] {
      numbers = statistics::Processor::of(array.device).fetch(summarize(subject).get(), array.cuda_stream);
    });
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
  return guarded_noting_unreadable(*stream, [&] {
    const char* const end = packed + packed_bytes;
    HostCopies copies(stream->core);
    const producer::Array array = take_array(packed);
    Watch::Sighting sighting{
        site, {label, label_bytes}, is_scaled != 0, readable_subject(array, take_array(packed), copies)};
    std::array<producer::Array, statistics::Probe::kMaxInputs> inputs;
    std::size_t count = 0;
    while (packed != end && count < inputs.size()) inputs.at(count++) = copies.whole(take_array(packed));
    sighting.inputs = std::span(inputs).first(count);
    const Watch::Place place = place_of(array.device, stream->core);
    work_on(place.worker(), [&] { watch->probe(place, stream->stream, sighting); });
  });
}

perdix_status perdix_python_watch_advance(Watch* watch, perdix_producer* producer, int device, int64_t to,
                                          CUstream_st* cuda_stream) {
  return guarded([&] {
    const Watch::Place place = place_of(device, core_of(producer));
    work_on(place.worker(), [&] { watch->advance(place, to, cuda_stream); });
  });
}

void perdix_python_watch_start_others_at(Watch* watch, int64_t step) { watch->start_others_at(step); }

/// `worker` gets the device that the address is on.
perdix_status perdix_python_watch_latest(Watch* watch, perdix_stream* stream, int device, uint32_t site,
                                         CUstream_st* cuda_stream, const void** address, int* worker) {
  return guarded_noting_unreadable(*stream, [&] {
    const Watch::Place place = place_of(device, stream->core);
    work_on(*worker = place.worker(), [&] { *address = watch->latest(place, site, cuda_stream); });
    // The line has no array on the GPU any more, and a graph that was to replay it would go unnoticed.
    static constexpr std::array<std::int64_t, 1> kEmpty{0};
    HostCopies(stream->core).whole({nullptr, device, PERDIX_TYPE_BOOL, 8, kEmpty, {}, cuda_stream});
  });
}

}  // extern "C"
}  // namespace perdix::capi
