// Producers and streams.
#include <optional>
#include <vector>

#include "capi/array.hpp"
#include "capi/boundary.hpp"
#include "capi/gpu.hpp"
#include "producer/exit.hpp"
#include "producer/idle.hpp"
#include "streams/name.hpp"

namespace perdix::capi {
namespace {

template <class Enum>
Enum checked_enum(int value, Enum last, const char* name) {
  if (value < 0 || value > static_cast<int>(last)) throw Error(std::to_string(value) + " is no " + name);
  return static_cast<Enum>(value);
}

Level checked_level(int level) { return checked_enum(level, Level::error, "level"); }
Role checked_role(int role) { return checked_enum(role, Role::assistant, "role"); }

ProducerOptions options_from(const perdix_options& theirs) {
  ProducerOptions options{.overflow = checked_enum(theirs.overflow, Overflow::drop, "overflow policy"),
                          .lowest_level = checked_level(theirs.lowest_level)};
  if (theirs.ring_bytes != 0) options.ring_bytes = theirs.ring_bytes;
  if (theirs.patience_ms != 0) options.patience = std::chrono::milliseconds(theirs.patience_ms);
  return options;
}

Labels labels_from(std::span<const perdix_label> theirs) {
  // What the environment holds must not keep a stream from opening.
  const auto harmless = [](const std::string& value) {
    return streams::escaped(value.substr(0, streams::kLongestName));
  };
  Labels labels{{"host", harmless(streams::host_name())}};
  if (const auto rank = streams::rank()) labels["rank"] = harmless(*rank);
  for (const perdix_label& label : theirs) {
    labels[given(label.key, "a label's key")] = given(label.value, "a label's value");
  }
  return labels;
}

}  // namespace

extern "C" {

perdix_status perdix_prepare_exit(int kind) {
  return guarded([&] { return producer::finish_kernels(checked_enum(kind, producer::Exit::abrupt, "kind of exit")); });
}

perdix_status perdix_set_idle(int is_idle) {
  return guarded([&] { producer::set_idle(is_idle != 0); });
}

perdix_status perdix_producer_create(const perdix_options* options, perdix_producer** producer) {
  return guarded([&] {
    perdix_producer*& made = place_for(producer, "producer");
    made = new perdix_producer{Producer(options_from(read_growing(options, "perdix_options")))};
  });
}

perdix_status perdix_producer_flush(perdix_producer* producer) {
  return guarded([&] { return given(producer, "producer")->producer.flush(); });
}

perdix_status perdix_producer_close(perdix_producer* producer) {
  return perdix_producer_close_with_reason(producer, nullptr);
}

perdix_status perdix_producer_close_with_reason(perdix_producer* producer, const char* reason) {
  return guarded([&] { return given(producer, "producer")->producer.close(or_empty(reason)); });
}

void perdix_producer_free(perdix_producer* producer) { delete producer; }

perdix_status perdix_stream_open(perdix_producer* producer, const char* name, const perdix_label* labels,
                                 size_t label_count, perdix_stream** stream) {
  return guarded([&] {
    perdix_stream*& made = place_for(stream, "stream");
    const Labels all = labels_from(given(labels, label_count, "labels"));
    made = new perdix_stream{given(producer, "producer")->producer.open(given(name, "name"), all)};
  });
}

perdix_status perdix_stream_write(perdix_stream* stream, int level, int role, const void* data, size_t length) {
  return guarded([&] {
    return given(stream, "stream")
        ->stream.write(given_text(data, length, "data"), checked_level(level), checked_role(role));
  });
}

perdix_status perdix_stream_print(perdix_stream* stream, int level, int role, const char* text, size_t length,
                                  const perdix_array* arrays, size_t array_count, void* cuda_stream) {
  return guarded([&] {
    std::vector<producer::Array> checked;
    std::optional<OnDevice> gpu;
    for (const perdix_array& array : given(arrays, array_count, "arrays")) {
      const int device = checked.emplace_back(checked_array(array)).device;
      if (device != producer::Array::kHost && !gpu) gpu.emplace(device);
    }
    print_of_any_length(given(stream, "stream")->stream, checked_level(level), checked_role(role),
                        given_text(text, length, "text"), checked, static_cast<CUstream_st*>(cuda_stream));
  });
}

perdix_status perdix_stream_name(perdix_stream* stream, char* name, size_t capacity) {
  return guarded([&] {
    const std::string stored = given(stream, "stream")->stream.name();
    give(stored.c_str(), stored.size() + 1, name, capacity, "name");
  });
}

perdix_status perdix_stream_writer(perdix_stream* stream, int device, void* writer, size_t capacity, size_t* size) {
  return guarded([&] {
    *given(size, "size") = sizeof(Writer);
    const OnDevice gpu(device);
    const Writer made = given(stream, "stream")->stream.writer();
    give(&made, sizeof made, writer, capacity, "writer");
  });
}

void perdix_stream_close(perdix_stream* stream) { perdix_stream_close_with_reason(stream, nullptr); }

void perdix_stream_close_with_reason(perdix_stream* stream, const char* reason) {
  if (stream != nullptr) stream->stream.close(or_empty(reason));
}

void perdix_stream_close_after(perdix_stream* stream, void* cuda_stream, const char* reason) {
  if (stream != nullptr) stream->stream.close(static_cast<CUstream_st*>(cuda_stream), or_empty(reason));
}

void perdix_stream_free(perdix_stream* stream) { delete stream; }

}  // extern "C"
}  // namespace perdix::capi
