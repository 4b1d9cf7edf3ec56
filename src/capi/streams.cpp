// Producers and streams.
#include <vector>

#include "capi/array.hpp"
#include "capi/boundary.hpp"
#include "capi/gpu.hpp"
#include "producer/core.hpp"
#include "producer/exit.hpp"
#include "producer/idle.hpp"
#include "producer/launching.hpp"
#include "streams/name.hpp"
#include "streams/rank.hpp"

namespace perdix::capi {
namespace {

ProducerOptions options_from(const perdix_options& theirs) {
  ProducerOptions options{.overflow = checked_enum(theirs.overflow, Overflow::drop, "overflow policy"),
                          .lowest_level = checked_level(theirs.lowest_level),
                          .echo = theirs.echo != 0};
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
  if (const auto rank = streams::this_rank().number) labels["rank"] = harmless(*rank);
  for (const perdix_label& label : theirs) {
    labels[given(label.key, "a label's key")] = given(label.value, "a label's value");
  }
  return labels;
}

}  // namespace

detail::ProducerCore* core_of(const perdix_producer* producer) {
  return producer != nullptr ? detail::StreamAccess::core_of(producer->producer) : nullptr;
}

perdix_stream* open_stream(perdix_producer* producer, ring::Opening opening, const perdix_label* labels,
                           std::size_t label_count, bool echo) {
  using detail::StreamAccess;
  opening.labels = labels_from(given(labels, label_count, "labels"));
  Stream stream = StreamAccess::open(given(producer, "producer")->producer, std::move(opening), echo);
  detail::ProducerCore* const core = StreamAccess::core_of(stream);
  const detail::u32 id = detail::WriterAccess::state(StreamAccess::host_writer(stream)).stream;
  return new perdix_stream{std::move(stream), core, id};
}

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
    made = open_stream(producer, {streams::expand_name(given(name, "name"))}, labels, label_count, false);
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
    int gpu = producer::Array::kHost;
    for (const perdix_array& array : given(arrays, array_count, "arrays")) {
      const producer::Array& added = checked.emplace_back(checked_array(array, cuda_stream));
      if (!added.is_on_gpu()) continue;
      if (gpu != producer::Array::kHost && added.device != gpu) {
        throw Error("one CUDA stream cannot read arrays on both GPU " + std::to_string(gpu) + " and GPU " +
                    std::to_string(added.device) + "; print them apart");
      }
      gpu = added.device;
    }
    print_line(given(stream, "stream")->stream, checked_level(level), checked_role(role),
               given_text(text, length, "text"), checked);
  });
}

perdix_status perdix_stream_name(perdix_stream* stream, char* name, size_t capacity) {
  return guarded([&] {
    const std::string stored = detail::StreamAccess::core_of(given(stream, "stream")->stream) != nullptr
                                   ? stream->stream.name()
                                   : stream->core->stored_name(stream->id).value_or("");
    give(stored.c_str(), stored.size() + 1, name, capacity, "name");
  });
}

perdix_status perdix_stream_writer(perdix_stream* stream, int device, void* writer, size_t capacity, size_t* size) {
  return guarded([&] {
    *given(size, "size") = sizeof(Writer);
    Writer made = detail::StreamAccess::host_writer(given(stream, "stream")->stream);
    if (const std::optional<std::string> failure = start_gpu(device, stream->core)) {
      if (can_have_kernels(device)) stream->core->report_unreachable(stream->id, *failure);
    } else {
      const OnDevice gpu(device);
      made = stream->stream.writer();
    }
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
