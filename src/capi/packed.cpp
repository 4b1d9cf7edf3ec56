#include "capi/packed.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <memory_resource>
#include <vector>

#include "capi/boundary.hpp"
#include "capi/gpu.hpp"
#include "producer/launching.hpp"
#include "statistics/processor.hpp"

namespace perdix::capi {

producer::Array take_array(const char*& packed) {
  const auto& array = *reinterpret_cast<const PackedArray*>(packed);
  const std::span extents(reinterpret_cast<const std::int64_t*>(packed + sizeof array), 2UL * array.dimensions);
  packed += sizeof array + extents.size_bytes();
  const bool is_in_place = array.device == PackedArray::kInPlace;
  const bool is_legacy = reinterpret_cast<std::uintptr_t>(array.cuda_stream) == 1;
  return {is_in_place ? &array.data : reinterpret_cast<const void*>(array.data),
          is_in_place ? producer::Array::kHost : array.device,
          array.code,
          array.bits,
          extents.first(array.dimensions),
          extents.last(array.dimensions),
          is_legacy ? nullptr : array.cuda_stream,
          array.edge};
}

ReadableSubject::ReadableSubject(const producer::Array& array, const producer::Array& rows, HostCopies& copies)
    : subject_{copies.whole(array), copies.whole(rows)},
      are_rows_copied_(rows.is_on_gpu() && !subject_.rows.is_on_gpu()) {
  // What has no statistics has to throw now, and not in a replay.
  if (copies.graph() != nullptr) statistics::plan_scan(subject_, statistics::Reading::general);
}

statistics::Subject ReadableSubject::get() const {
  // A negative number counts as 0 on a GPU, and on the host it would stand for all.
  static constexpr std::int64_t kNoRows = 0;
  statistics::Subject subject = subject_;
  if (are_rows_copied_ && static_cast<const signed char*>(subject.rows.data)[(subject.rows.bits / 8) - 1] < 0) {
    subject.rows.data = &kNoRows;
  }
  return subject;
}

std::shared_ptr<const format::Statistics> summarize(const statistics::Subject& subject) {
  const producer::Array& array = subject.array;
  const auto& processor = statistics::Processor::of(array.device);
  const statistics::Scan scan = statistics::plan_scan(subject, processor.fastest());
  std::optional<OnDevice> gpu;
  if (array.is_on_gpu()) gpu.emplace(array.device);
  return processor.summarize(scan, array.cuda_stream);
}

namespace {

using producer::Array;

Array array_of(const format::Statistics* numbers, int device, CUstream_st* cuda_stream) {
  static constexpr std::array<std::int64_t, 1> kShape{format::Statistics::kNumbers};
  return {numbers, device, PERDIX_TYPE_FLOAT, 64, kShape, {}, cuda_stream};
}

// These two are as `print_line`, for arrays of which each that is summarized has its rows behind it.

bool print_in_place(const Stream& stream, Level level, Role role, std::string_view text, std::span<Array> given) {
  static constexpr format::Statistics kUnwanted{};
  std::vector<std::shared_ptr<const format::Statistics>> summaries;
  std::size_t count = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    Array array = given[i];
    if (array.edge == PackedArray::kSummarized) {
      const Array& rows = given[++i];
      array = is_wanted(stream, level)
                  ? array_of(summaries.emplace_back(summarize({array, rows})).get(), array.device, array.cuda_stream)
                  : array_of(&kUnwanted, Array::kHost, nullptr);
    }
    given[count++] = array;
  }
  return print_readable(stream, level, role, text, given.first(count));
}

bool print_slowly(HostCopies& copies, const Stream& stream, Level level, Role role, std::string_view text,
                  std::span<const Array> given) {
  const auto summaries = std::make_shared<std::list<std::pair<ReadableSubject, format::Statistics>>>();
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (const Array& array = given[i]; array.edge == PackedArray::kSummarized) {
      summaries->emplace_back(ReadableSubject(array, given[++i], copies), format::Statistics{});
      arrays.push_back(array_of(&summaries->back().second, Array::kHost, nullptr));
    } else {
      arrays.push_back(copies.to_print(array));
    }
  }
  return print_copies(copies, stream, level, role, text, std::move(arrays), [summaries] {
    for (auto& [subject, numbers] : *summaries) numbers = *summarize(subject.get());
  });
}

}  // namespace

int print_packed(const PackedLine& line) noexcept {
  int status = PERDIX_OK;
  const perdix_status outcome = guarded_noting_unreadable(*line.stream, [&] {
    std::array<std::byte, 8 * sizeof(producer::Array)> room;  // NOLINT(*-member-init)
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<producer::Array> arrays(&memory);
    arrays.reserve(line.arrays.size() / sizeof(PackedArray));
    const Stream& stream = line.stream->stream;
    const Level level = checked_level(line.level);
    const Role role = checked_role(line.role);
    const bool is_enabled = is_wanted(stream, level);
    for (const char* at = line.arrays.begin(); at != line.arrays.end();) arrays.push_back(take_array(at));
    const auto on_gpu = std::ranges::find_if(arrays, &Array::is_on_gpu);
    const int device = on_gpu != arrays.end() ? on_gpu->device : Array::kHost;

    if (line.stream->has_pipe) line.stream->pipe->drain();
    const auto write = [&] {
      if (arrays.empty()) {
        status = stream.write(line.text, level, role) ? PERDIX_OK : PERDIX_NOT_STORED;
        return;
      }
      HostCopies copies(line.stream->core, std::span(arrays).first(is_enabled ? arrays.size() : 0));
      const bool is_queued = copies.is_slow() ? print_slowly(copies, stream, level, role, line.text, arrays)
                                              : print_in_place(stream, level, role, line.text, arrays);
      if (device != Array::kHost) status = is_queued ? kQueued : kCaptured + device;
    };
    if (line.graphs_on && device == Array::kHost && is_enabled &&
        !follow_replays(*line.stream->core, line.stream->id)) {
      follow_graphs(stream, *line.graphs_on, write);
    } else {
      write();
    }
  });
  return outcome == PERDIX_OK ? status : outcome;
}

}  // namespace perdix::capi
