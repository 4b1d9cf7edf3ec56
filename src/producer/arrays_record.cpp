#include "producer/arrays_record.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <memory_resource>

#include "format/arrays.hpp"
#include "kernels/gather.hpp"
#include "kernels/turn.hpp"
#include "os/bytes.hpp"
#include "producer/host_ring.hpp"
#include "producer/launching.hpp"

namespace perdix::producer {

using detail::Cell;
using detail::u32;
using detail::u64;

namespace {

bool is_cut(const Array& array, std::size_t axis) { return array.edge != 0 && array.shape[axis] > 2L * array.edge; }

format::ArrayForm form_of(const Array& array) {
  if (!array.strides.empty() && array.strides.size() != array.shape.size()) {
    throw Error("an array has " + std::to_string(array.shape.size()) + " dimensions and " +
                std::to_string(array.strides.size()) + " strides");
  }
  std::span<const std::int64_t> shape = array.shape;
  std::array<std::int64_t, format::kMaxDimensions> kept;  // NOLINT(*-member-init)
  u32 cut_axes = 0;
  if (array.edge != 0 && shape.size() <= kept.size()) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      kept[axis] = is_cut(array, axis) ? 2L * array.edge : shape[axis];
      cut_axes |= (is_cut(array, axis) ? 1U : 0U) << axis;
    }
    shape = std::span(kept).first(shape.size());
  }
  const format::ArrayForm form({array.code, array.bits}, shape, cut_axes);
  if (array.data == nullptr && form.elements() != 0) throw Error("an array that has elements lies at a null address");
  return form;
}

/// Where the elements of an array that has some lie. A complex number is an axis of two, and so are the two ends of a
/// dimension that is cut.
struct Strided {
  Strided(const Array& array, const format::ArrayForm& form) {  // NOLINT(*-member-init): only `following` axes count.
    const u64 bytes = form.type().bytes();
    const auto part_bytes = static_cast<detail::u16>(form.type().part().bytes());
    part = {static_cast<const char*>(array.data), static_cast<u32>(form.elements() * (bytes / part_bytes)), part_bytes,
            0};
    add(part_bytes, bytes / part_bytes);
    u64 row_major = 1;
    for (std::size_t axis = array.shape.size(); axis-- > 0;) {
      const u64 extent = array.shape[axis];
      const u64 stride = (array.strides.empty() ? row_major : array.strides[axis]) * bytes;
      add(stride, is_cut(array, axis) ? array.edge : extent);
      if (is_cut(array, axis)) add(stride * (extent - array.edge), 2);
      row_major *= extent;
    }
  }

  void add(u64 stride, u64 extent) {
    if (extent > 1) axes[part.following++] = {stride, extent};
  }

  kernels::Part part;
  std::array<Cell, (2 * format::kMaxDimensions) + 1> axes;
};

void check_layout(std::size_t bytes) {
  if (bytes <= kernels::kLargestLayout) return;
  throw format::TooLarge("beside arrays on a GPU, the template, the shapes and the host's arrays can take " +
                         std::to_string(kernels::kLargestLayout) + " bytes; print the host's arrays on their own");
}

}  // namespace

ArraysRecord::ArraysRecord(std::string_view text, std::span<const Array> arrays) {
  constexpr std::size_t kUsualCells = 16;
  std::array<std::byte, 8 * sizeof(format::ArrayForm)> room;  // NOLINT(*-member-init)
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<format::ArrayForm> forms(&memory);
  forms.reserve(arrays.size());
  for (const Array& array : arrays) {
    forms.push_back(form_of(array));
    if (!array.is_on_gpu()) continue;
    device_ = array.device;
    cuda_stream_ = array.cuda_stream;
  }
  bytes_.reserve(kUsualCells * sizeof(Cell));
  if (device_ != Array::kHost) layout_.reserve(kUsualCells);
  metrics_ = format::begin_arrays_record(text, forms, bytes_);
  for (u64 rest = metrics_; rest != 0; rest &= rest - 1) check_metric(arrays[std::countr_zero(rest)]);
  record_bytes_ = bytes_.size();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (forms[i].elements() == 0) continue;
    record_bytes_ += forms[i].record_bytes();
    const Strided array(arrays[i], forms[i]);
    if (arrays[i].is_on_gpu()) {
      pack();
      layout_.push_back(array.part.cell());
      layout_.insert(layout_.end(), array.axes.begin(), array.axes.begin() + array.part.following);
      continue;
    }
    for (u32 index = 0; index < array.part.record_cells(); ++index) {
      bytes_ += os::bytes_of(gather_cell(array.part, array.axes.data(), index));
    }
  }
  if (device_ == Array::kHost) return;
  pack();
  check_layout(layout_.size() * sizeof(Cell));
}

void ArraysRecord::check_metric(const Array& array) {
  const format::Coding coding = format::ElementType(array.code, array.bits).coding();
  const format::BitTest test = coding.non_finite();
  const kernels::Part number{static_cast<const char*>(array.data), 0, coding.bytes, 0};
  if (!array.is_on_gpu()) {
    is_error_ = is_error_ || test.holds(load_element(number, nullptr, 0));
  } else if (test.mask != 0) {
    layout_.push_back(kernels::Part{number.data, 0, number.element_bytes, 1}.cell());
    layout_.push_back({test.mask, test.pattern});
  }
}

void ArraysRecord::pack() {
  if (bytes_.empty()) return;
  check_layout(bytes_.size());
  const auto cells = static_cast<detail::u16>(bytes_.size() / sizeof(Cell));
  layout_.push_back(kernels::Part{.following = cells}.cell());
  layout_.resize(layout_.size() + cells);
  std::memcpy(&layout_[layout_.size() - cells], bytes_.data(), bytes_.size());
  bytes_.clear();
}

std::string ArraysRecord::text() const {
  std::string scratch;
  format::TextBuffer out(scratch);
  format::append_arrays(bytes_, out);
  return std::string(out.text());
}

bool ArraysRecord::write(const Stream& stream, Level level, Role role) const {
  const Writer asked = detail::StreamAccess::host_writer(stream).with(level).with(role);
  if (is_error_) level = Level::error;
  const Writer out = asked.with(level);
  const detail::WriterState& writer = detail::WriterAccess::state(out);
  if (!asked.enabled() || writer.host == nullptr) return true;
  if (device_ == Array::kHost) {
    writer.host->ring->write(*writer.host, writer.stream, writer.traits(detail::FrameKind::arrays), bytes_);
    return true;
  }
#if PERDIX_HAS_CUDA
  return detail::StreamAccess::launch(stream, level, role, layout_, record_bytes_, cuda_stream_);
#else
  throw Error("an array is on GPU " + std::to_string(device_) + ", and this perdix was built without CUDA");
#endif
}

}  // namespace perdix::producer
