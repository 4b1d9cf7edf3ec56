// What `perdix.stats` and `perdix.watch` call, beside `print`. Arrays come packed. As in python.cpp, none of it is
// stable.
#include <array>
#include <optional>

#include "capi/boundary.hpp"
#include "capi/gpu.hpp"
#include "capi/packed.hpp"
#include "producer/launching.hpp"
#include "statistics/watch.hpp"

namespace perdix::capi {
namespace {

using statistics::Watch;

/// Where the watch works for a device.
Watch::Place place_of(int device, detail::ProducerCore* core) {
  return {device, device != producer::Array::kHost && gpu_failure(device, core) != nullptr};
}

template <class Work>
void work_on(int device, const Work& work) {
  std::optional<OnDevice> gpu;
  if (device != producer::Array::kHost) gpu.emplace(device);
  work();
}

/// For work that reads no array, and only takes its turn on a CUDA stream.
HostCopies turn_on(int device, CUstream_st* cuda_stream, detail::ProducerCore* core) {
  const producer::Array none{.device = device, .cuda_stream = cuda_stream};
  return {core, {&none, 1}};
}

}  // namespace

/// A graph that has captured the slow way keeps the watch.
using SharedWatch = std::shared_ptr<Watch>;

extern "C" {

/// The text that `print` would make of the array and its number of rows. It waits for the GPU.
perdix_status perdix_python_statistics_text(const char* packed, const char* field, char* text, size_t capacity) {
  return guarded([&] {
    static constexpr std::array<std::int64_t, 1> kShape{format::Statistics::kNumbers};
    const std::array given_arrays{take_array(packed), take_array(packed)};
    HostCopies copies(nullptr, given_arrays);
    if (copies.graph() != nullptr) throw Error("statistics have no text within a CUDA graph; pass them to print");
    const statistics::Subject subject = ReadableSubject(given_arrays[0], given_arrays[1], copies).get();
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

perdix_status perdix_python_watch_create(int64_t step, SharedWatch** watch) {
  return guarded([&] { *watch = new SharedWatch(std::make_shared<Watch>(step)); });
}

void perdix_python_watch_free(SharedWatch* watch) { delete watch; }

/// `packed` has the tensor, its number of rows, and any inputs of its module.
perdix_status perdix_python_watch_probe(SharedWatch* watch, perdix_stream* stream, uint32_t site, const char* label,
                                        size_t label_bytes, int is_scaled, const char* packed, size_t packed_bytes) {
  return guarded_noting_unreadable(*stream, [&] {
    const char* const end = packed + packed_bytes;
    std::array<producer::Array, 2 + statistics::Probe::kMaxInputs> arrays;
    std::size_t count = 0;
    while (packed != end && count < arrays.size()) arrays.at(count++) = take_array(packed);
    const Watch::Place place = place_of(arrays[0].device, stream->core);
    const auto probe = [=](Watch& on, const Stream& to, std::string_view text, const statistics::Subject& subject,
                           std::span<const producer::Array> all) {
      on.probe(place, to, {site, text, is_scaled != 0, subject, all.subspan(2, count - 2)});
    };
    if (!place.is_copied) {
      return work_on(place.device,
                     [&] { probe(**watch, stream->stream, {label, label_bytes}, {arrays[0], arrays[1]}, arrays); });
    }

    HostCopies copies(stream->core, std::span(arrays).first(count));
    const ReadableSubject subject(arrays[0], arrays[1], copies);
    for (std::size_t i = 2; i < count; ++i) arrays.at(i) = copies.whole(arrays.at(i));
    const Writer out = detail::StreamAccess::host_writer(stream->stream);
    const auto borrowed =
        std::make_shared<Stream>(detail::StreamAccess::borrow(*stream->core, detail::WriterAccess::state(out)));
    (*watch)->prepare(place, site);
    copies.run(stream->id, [=, kept = *watch, text = std::string(label, label_bytes)] {
      probe(*kept, *borrowed, text, subject.get(), arrays);
    });
  });
}

perdix_status perdix_python_watch_advance(SharedWatch* watch, perdix_producer* producer, int device, int64_t to,
                                          CUstream_st* cuda_stream) {
  return guarded([&] {
    const Watch::Place place = place_of(device, core_of(producer));
    const auto advance = [=, kept = *watch] { kept->advance(place, to, cuda_stream); };
    if (!place.is_copied) return work_on(device, advance);
    (*watch)->prepare(place, 0);
    try {
      turn_on(device, cuda_stream, core_of(producer)).run(advance);
    } catch (const Unreadable&) {
      advance();  // The probes say what is missing.
    }
  });
}

void perdix_python_watch_start_others_at(SharedWatch* watch, int64_t step) { (*watch)->start_others_at(step); }

/// `edge` gets what the array at that address is to be packed with.
perdix_status perdix_python_watch_latest(SharedWatch* watch, perdix_stream* stream, int device, uint32_t site,
                                         CUstream_st* cuda_stream, const void** address, int* edge) {
  return guarded_noting_unreadable(*stream, [&] {
    const Watch::Place place = place_of(device, stream->core);
    *edge = place.is_copied ? kLiesOnHost : 0;
    if (!place.is_copied) return work_on(device, [&] { *address = (*watch)->latest(place, site, cuda_stream); });
    *address = (*watch)->prepare(place, site);
    turn_on(device, cuda_stream, stream->core).run(stream->id, [=, kept = *watch] {
      kept->latest(place, site, nullptr);
    });
  });
}

}  // extern "C"
}  // namespace perdix::capi
