#include "capi/packed.hpp"

#include <algorithm>
#include <array>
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

statistics::Subject readable_subject(const producer::Array& array, const producer::Array& rows, HostCopies& copies) {
  statistics::Subject subject{copies.whole(array), copies.whole(rows)};
  if (rows.is_on_gpu() && !subject.rows.is_on_gpu()) {
    // A negative number counts as 0 on a GPU, and on the host it would stand for all.
    static constexpr std::int64_t kNoRows = 0;
    const bool is_negative = static_cast<const signed char*>(subject.rows.data)[(rows.bits / 8) - 1] < 0;
    if (is_negative) subject.rows.data = &kNoRows;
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
    const bool is_enabled = detail::StreamAccess::host_writer(stream).with(level).enabled();
    std::vector<std::shared_ptr<const format::Statistics>> summaries;
    for (const char* at = line.arrays.begin(); at != line.arrays.end();) {
      producer::Array& array = arrays.emplace_back(take_array(at));
      if (array.edge != PackedArray::kSummarized) continue;
      static constexpr std::array<std::int64_t, 1> kShape{format::Statistics::kNumbers};
      static constexpr format::Statistics kUnwanted{};
      const producer::Array rows = take_array(at);
      HostCopies copies(line.stream->core);
      const statistics::Subject subject = is_enabled ? readable_subject(array, rows, copies) : statistics::Subject{};
      const void* const numbers = is_enabled ? summaries.emplace_back(summarize(subject)).get() : &kUnwanted;
      array = {numbers, subject.array.device, PERDIX_TYPE_FLOAT, 64, kShape, {}, array.cuda_stream};
    }
    const auto on_gpu = std::ranges::find_if(arrays, &producer::Array::is_on_gpu);

    if (line.stream->has_pipe) line.stream->pipe->drain();
    const auto write = [&] {
      if (arrays.empty()) {
        status = stream.write(line.text, level, role) ? PERDIX_OK : PERDIX_NOT_STORED;
      } else if (const bool is_queued = print_line(stream, level, role, line.text, arrays); on_gpu != arrays.end()) {
        status = is_queued ? kQueued : kCaptured + on_gpu->device;
      }
    };
    if (line.graphs_on && on_gpu == arrays.end() && is_enabled) {
      follow_graphs(stream, *line.graphs_on, write);
    } else {
      write();
    }
  });
  return outcome == PERDIX_OK ? status : outcome;
}

}  // namespace perdix::capi
