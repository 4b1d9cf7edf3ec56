// What the Python package needs beyond perdix.h. It ships with its own copy of the library, so none of this is stable.
// python/perdix/_library.py has the other side.
#include "capi/boundary.hpp"
#include "capi/packed.hpp"
#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/idle.hpp"
#include "producer/launching.hpp"
#include "streams/name.hpp"
#include "streams/rank.hpp"

namespace perdix::capi {

extern "C" {

perdix_status perdix_python_emit(perdix_batch* batch, const char* array) {
  return guarded([&] {
    try {
      emit_tokens(*batch, take_array(array));
    } catch (const Unreadable& error) {
      detail::StreamAccess::report_unreachable(batch->batch, error.what());
    }
  });
}

/// Starts the GPU's side if that has yet to be tried. The producer can be null.
perdix_status perdix_python_is_slow(perdix_producer* producer, int device, int* is_slow) {
  return guarded([&] { *is_slow = gpu_failure(device, core_of(producer)) != nullptr; });
}

perdix_status perdix_python_finish_row(perdix_batch* batch, size_t row, int64_t token) {
  return guarded([&] { detail::StreamAccess::finish_row(batch->batch, row, token); });
}

void perdix_python_assume_rank(int rank, int ranks) { streams::assume_rank(rank, ranks); }

/// With its rank and all else filled in.
perdix_status perdix_python_full_name(const char* name, char* full, size_t capacity) {
  return guarded([&] {
    const std::string expanded = streams::expand_name(name);
    streams::check_name(expanded);
    give(expanded.c_str(), expanded.size() + 1, full, capacity, "name");
  });
}

perdix_status perdix_python_open(perdix_producer* producer, const char* full_name, const perdix_label* labels,
                                 size_t label_count, int is_workers, int echo, perdix_stream** stream) {
  return guarded([&] {
    perdix_stream*& made = place_for(stream, "stream");
    made = open_stream(producer, {.name = full_name, .is_workers = is_workers != 0}, labels, label_count, echo != 0);
  });
}

/// For one thread at a time.
perdix_status perdix_python_descriptor(perdix_stream* stream, int* descriptor) {
  return guarded([&] {
    if (!stream->has_pipe) {
      stream->pipe =
          stream->core->pipe_of(detail::WriterAccess::state(detail::StreamAccess::host_writer(stream->stream)));
      stream->has_pipe = true;
    }
    *descriptor = stream->pipe->descriptor();
  });
}

perdix_status perdix_python_close_at_parents_sigterm() { return guarded(producer::close_at_parents_sigterm); }

void perdix_python_console(int output, int messages) { producer::redirect_console(output, messages); }

}  // extern "C"
}  // namespace perdix::capi
