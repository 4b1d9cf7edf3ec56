#include "producer/print_arrays.hpp"

#include <cstring>
#include <string>
#include <vector>

#include "format/arrays.hpp"
#include "kernels/gather.hpp"
#include "os/bytes.hpp"
#include "producer/host_ring.hpp"
#include "producer/launching.hpp"

#if PERDIX_HAS_CUDA
#include "kernels/arrays.hpp"
#endif

namespace perdix::producer {

using detail::Cell;
using detail::u32;
using detail::u64;

namespace {

format::ArrayForm form_of(const Array& array) {
  const format::ArrayForm form({array.code, array.bits}, array.shape);
  if (!array.strides.empty() && array.strides.size() != array.shape.size()) {
    throw Error("an array has " + std::to_string(array.shape.size()) + " dimensions and " +
                std::to_string(array.strides.size()) + " strides");
  }
  if (array.data == nullptr && form.elements() != 0) throw Error("an array that has elements lies at a null address");
  return form;
}

/// `Array::kHost` if none is on a GPU.
int gpu_of(std::span<const Array> arrays) {
  int gpu = Array::kHost;
  for (const Array& array : arrays) {
    if (array.device == Array::kHost) continue;
    if (gpu != Array::kHost && array.device != gpu) {
      throw Error("one print cannot take arrays from both GPU " + std::to_string(gpu) + " and GPU " +
                  std::to_string(array.device) + "; print them apart");
    }
    gpu = array.device;
  }
  return gpu;
}

/// Where the elements of an array that has some lie.
struct Strided {
  Strided(const Array& array, const format::ArrayForm& form)
      : part{static_cast<const char*>(array.data), form.elements(), static_cast<detail::u16>(form.type().bytes()), 0} {
    u64 row_major = 1;
    for (std::size_t axis = array.shape.size(); axis-- > 0;) {
      const u64 extent = array.shape[axis];
      const u64 stride = array.strides.empty() ? row_major : array.strides[axis];
      if (extent > 1) axes[part.following++] = {stride * part.element_bytes, extent};
      row_major *= extent;
    }
  }

  kernels::Part part;
  std::array<Cell, format::kMaxDimensions> axes{};
};

void append_values(const Strided& array, std::string& bytes) {
  for (u32 index = 0; index < array.part.record_cells(); ++index) {
    bytes += os::bytes_of(gather_cell(array.part, array.axes.data(), index));
  }
}

/// Moves `bytes`, which are whole cells, into the layout.
void pack(std::string& bytes, std::vector<Cell>& layout) {
  static_assert(format::kMaxElements * sizeof(u64) / sizeof(Cell) <= 0x8000, "`following` counts these and the head");
  if (bytes.empty()) return;
  const auto cells = static_cast<detail::u16>(bytes.size() / sizeof(Cell));
  layout.push_back(kernels::Part{.following = cells}.cell());
  layout.resize(layout.size() + cells);
  std::memcpy(&layout[layout.size() - cells], bytes.data(), bytes.size());
  bytes.clear();
}

#if PERDIX_HAS_CUDA
void write_from_gpu(int gpu, const Stream& stream, const detail::WriterState& tags, std::span<const Cell> layout,
                    u32 record_bytes, CUstream_st* cuda_stream) {
  const detail::DeviceGuard guard(gpu);
  detail::StreamAccess::launch(stream, cuda_stream, [&](const Writer& out) {
    kernels::write_arrays(out.with(tags.level).with(tags.role), layout, record_bytes, cuda_stream);
  });
}
#else
void write_from_gpu(int gpu, const Stream& /*stream*/, const detail::WriterState& /*tags*/,
                    std::span<const Cell> /*layout*/, u32 /*record_bytes*/, CUstream_st* /*cuda_stream*/) {
  throw Error("an array is on GPU " + std::to_string(gpu) + ", and this perdix was built without CUDA");
}
#endif

}  // namespace

void print_arrays(const Stream& stream, Level level, Role role, std::string_view text, std::span<const Array> arrays,
                  CUstream_st* cuda_stream) {
  // Checked at any level, so that turning one on does not bring errors to light.
  std::vector<format::ArrayForm> forms;
  forms.reserve(arrays.size());
  for (const Array& array : arrays) forms.push_back(form_of(array));
  const int gpu = gpu_of(arrays);
  std::string bytes;
  format::begin_arrays_record(text, forms, bytes);

  const Writer out = detail::StreamAccess::host_writer(stream).with(level).with(role);
  if (!out.enabled()) return;
  auto record_bytes = static_cast<u32>(bytes.size());
  std::vector<Cell> layout;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (forms[i].elements() == 0) continue;
    record_bytes += forms[i].record_bytes();
    const Strided array(arrays[i], forms[i]);
    if (arrays[i].device == Array::kHost) {
      append_values(array, bytes);
      continue;
    }
    pack(bytes, layout);
    layout.push_back(array.part.cell());
    layout.insert(layout.end(), array.axes.begin(), array.axes.begin() + array.part.following);
  }

  const detail::WriterState& writer = detail::WriterAccess::state(out);
  if (gpu != Array::kHost) {
    pack(bytes, layout);
    write_from_gpu(gpu, stream, writer, layout, record_bytes, cuda_stream);
  } else if (writer.host != nullptr) {
    writer.host->ring->write(*writer.host, writer.stream, writer.traits(detail::FrameKind::arrays), bytes);
  }
}

}  // namespace perdix::producer
