#include "statistics/plan.hpp"

#include <perdix/perdix.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "format/arrays.hpp"
#include "format/element_type.hpp"

namespace perdix::statistics {
namespace {

struct Dimension {
  u64 extent;
  std::int64_t stride;
  u64 row_length;  // 0 unless it counts rows whose number only the GPU knows.
};

/// No more than an array has, and one for the parts of a complex number.
struct Dimensions {
  std::array<Dimension, format::kMaxDimensions + 1> items;
  std::size_t count = 0;
};

Reading reading_of(const format::ElementType& type) {
  constexpr std::uint8_t kE4m3 = 10;  // DLPack's codes.
  constexpr std::uint8_t kE5m2 = 12;
  if (type.code() == PERDIX_TYPE_FLOAT) {
    if (type.bytes() == 2) return Reading::float16;
    return type.bytes() == 4 ? Reading::float32 : Reading::float64;
  }
  if (type.code() == PERDIX_TYPE_BFLOAT) return Reading::bfloat16;
  if (type.code() == kE4m3) return Reading::float8_e4m3;
  return type.code() == kE5m2 ? Reading::float8_e5m2 : Reading::general;
}

void plan_rows(const Subject& subject, Scan& scan) {
  const Array& rows = subject.rows;
  const format::ElementType type(rows.code, rows.bits);
  if (rows.code != PERDIX_TYPE_INT || type.bytes() < sizeof(std::int32_t) ||
      std::ranges::any_of(rows.shape, [](std::int64_t extent) { return extent != 1; })) {
    throw Error("rows must be one integer, of 32 or 64 bits");
  }
  scan.rows = -1;
  scan.rows_axis = Scan::kNowhere;
  if (subject.array.shape.empty()) return;
  scan.rows = subject.array.shape.front();
  if (!rows.is_on_gpu()) {
    const auto asked = static_cast<std::int64_t>(type.integer({static_cast<const char*>(rows.data), type.bytes()}));
    scan.rows = asked < 0 ? -1 : std::min(asked, scan.rows);
    return;
  }
  if (rows.device != subject.array.device) throw Error("rows must be on the CPU, or on the same GPU as the array");
  scan.rows_at = rows.data;
  scan.rows_bytes = type.bytes();
}

/// Turns those round that run backwards, and moves the scan's start with them. Nothing if the array is empty.
std::optional<Dimensions> dimensions_of(const Array& array, const format::ElementType& type, Scan& scan) {
  Dimensions all;  // NOLINT(*-member-init): only `count` of them are read.
  const std::int64_t part_bytes = type.part().bytes();
  if (type.kind() == format::ElementType::Kind::complex) all.items[all.count++] = {2, part_bytes, 0};
  std::int64_t row_major = 1;
  for (std::size_t axis = array.shape.size(); axis-- > 0;) {
    const bool is_limited = axis == 0 && scan.rows_at != nullptr;
    const std::int64_t extent = axis == 0 && scan.rows >= 0 ? scan.rows : array.shape[axis];
    std::int64_t stride = (array.strides.empty() ? row_major : array.strides[axis]) * type.bytes();
    row_major *= extent;
    if (extent == 0) return std::nullopt;
    if (extent == 1 && !is_limited) continue;
    if (stride < 0 && !is_limited) {
      scan.data += (extent - 1) * stride;
      stride = -stride;
    }
    all.items[all.count++] = {static_cast<u64>(extent), stride, is_limited ? 1U : 0U};
  }
  if (all.count == 0) all.items[all.count++] = {1, part_bytes, 0};
  return all;
}

/// Puts the smallest stride first and the broadcast ones last, and joins each that carries on the one before it.
void simplify(Dimensions& all) {
  const std::span items = std::span(all.items).first(all.count);
  std::ranges::sort(items, {}, [](const Dimension& each) {
    return std::tuple(each.stride == 0, std::abs(each.stride), each.row_length);
  });
  all.count = 1;
  for (const Dimension outer : items.subspan(1)) {
    Dimension& inner = items[all.count - 1];
    if (inner.row_length == 0 && outer.stride == inner.stride * static_cast<std::int64_t>(inner.extent)) {
      inner = {inner.extent * outer.extent, inner.stride, inner.extent * outer.row_length};
    } else {
      items[all.count++] = outer;
    }
  }
}

}  // namespace

Scan plan_scan(const Subject& subject, Reading fastest) {
  const Array& array = subject.array;
  if (array.shape.size() > format::kMaxDimensions) throw Error("an array has too many dimensions for its statistics");
  const format::ElementType type(array.code, array.bits);
  Scan scan{.data = static_cast<const char*>(array.data), .coding = type.part().coding()};
  plan_rows(subject, scan);
  std::optional<Dimensions> all = dimensions_of(array, type, scan);
  if (!all) return scan;
  simplify(*all);

  const u64 bytes = scan.coding.bytes;
  const Reading reading = reading_of(type.part());
  if (reading <= fastest && reinterpret_cast<u64>(scan.data) % bytes == 0) scan.reading = reading;
  const Dimension& run = all->items[0];
  scan.run_length = run.extent;
  scan.run_stride = run.stride;
  scan.is_dense = scan.reading != Reading::general && scan.run_stride == bytes;
  scan.axis_count = all->count - 1;
  u64 runs = 1;
  bool are_skewed_alike = true;
  for (u32 index = 0; index < all->count; ++index) {
    const Dimension& each = all->items[index];
    if (each.row_length != 0) {
      scan.rows_axis = index == 0 ? Scan::kInRun : index - 1;
      scan.row_length = each.row_length;
    }
    if (index == 0) continue;
    scan.axes[index - 1] = {Divisor::of(each.extent), static_cast<u64>(each.stride)};
    runs *= each.extent;
    are_skewed_alike = are_skewed_alike && each.stride % kWindowBytes == 0;
  }
  const u64 width = scan.reading == Reading::general ? 1 : kWindowBytes / bytes;
  const u64 skew = are_skewed_alike ? reinterpret_cast<u64>(scan.data) % kWindowBytes / bytes : width - 1;
  const u64 windows = ((scan.is_dense ? skew : 0) + run.extent + width - 1) / width;
  const u64 portions = (windows + kWindowsInPortion - 1) / kWindowsInPortion;
  // A whole warp, unless a short run would leave much of it idle. The host is one thread.
  scan.neighbour_bits = array.is_on_gpu() ? std::clamp(static_cast<int>(std::bit_width(portions)), 2, 6) - 1 : 0;
  scan.portions_in_run = Divisor::of(detail::round_up(portions, u64{1} << scan.neighbour_bits));
  scan.portions = runs * scan.portions_in_run.value;
  return scan;
}

}  // namespace perdix::statistics
