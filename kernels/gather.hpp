// Reading arrays of any strides into the cells of a record, by the same code on the host and on a GPU.
#pragma once

#include <perdix/detail/frame_layout.hpp>

#include "format/coding.hpp"

namespace perdix::kernels {

using detail::Cell;
using detail::u32;
using detail::u64;

/// A run of a record's cells. In a *layout*, which tells a kernel what to write, each Part takes one cell, and
/// `following` more: the run itself if `data` is null, and otherwise the array's axes. An axis is a stride in bytes and
/// an extent, and the innermost comes first.
///
/// A layout starts with a *check* for each metric on the GPU: a Part with no elements, and a format::BitTest.
struct Part {
  const char* data;
  u32 elements;
  detail::u16 element_bytes;
  detail::u16 following;

  PERDIX_INLINE static Part from(Cell cell) {
    return {reinterpret_cast<const char*>(cell.low), static_cast<u32>(cell.high),
            static_cast<detail::u16>(cell.high >> 32), static_cast<detail::u16>(cell.high >> 48)};
  }
  PERDIX_INLINE Cell cell() const {
    return {reinterpret_cast<u64>(data), elements | u64{element_bytes} << 32 | u64{following} << 48};
  }

  PERDIX_INLINE u32 record_cells() const {
    return data == nullptr ? following : (elements * element_bytes + detail::kCellBytes - 1) / detail::kCellBytes;
  }
};

PERDIX_INLINE u64 load_element(const Part& array, const Cell* axes, u32 index) {
  u64 address = reinterpret_cast<u64>(array.data);  // Unsigned, so that negative strides wrap round.
  for (u32 axis = 0; axis < array.following; ++axis) {
    const auto extent = static_cast<u32>(axes[axis].high);
    address += index % extent * axes[axis].low;
    index /= extent;
  }
  // Byte by byte, since a view need not be aligned, and a misaligned load would end a GPU's context.
  u64 value = 0;
  for (u32 i = 0; i < 8; ++i) {
    if (i < array.element_bytes) value |= u64{reinterpret_cast<const detail::u8*>(address)[i]} << 8 * i;
  }
  return value;
}

/// Whether one of every `stride`-th check, from the `first` on, finds a number that is not finite.
PERDIX_INLINE bool fails_check(const Cell* layout, u32 first, u32 stride) {
  bool fails = false;
  for (u32 index = 0;; ++index, layout += 2) {
    const Part check = Part::from(layout[0]);
    if (check.data == nullptr || check.elements != 0) return fails;
    if (index % stride != first) continue;
    const u64 bits = load_element({check.data, 1, check.element_bytes, 0}, nullptr, 0);
    fails = fails || format::BitTest{layout[1].low, layout[1].high}.holds(bits);
  }
}

/// A cell of the array's elements in row-major order.
PERDIX_INLINE Cell gather_cell(const Part& array, const Cell* axes, u32 index) {
  Cell cell{0, 0};
  u32 element = index * detail::kCellBytes / array.element_bytes;
  for (u32 at = 0; at < detail::kCellBytes && element < array.elements; at += array.element_bytes) {
    const u64 placed = load_element(array, axes, element++) << at % 8 * 8;
    cell.low |= at < 8 ? placed : 0;
    cell.high |= at < 8 ? 0 : placed;
  }
  return cell;
}

/// A cell of the record that a layout describes.
PERDIX_INLINE Cell record_cell(const Cell* layout, u32 index) {
  Part part = Part::from(*layout);
  while (index >= part.record_cells()) {
    index -= part.record_cells();
    layout += 1 + part.following;
    part = Part::from(*layout);
  }
  return part.data == nullptr ? layout[1 + index] : gather_cell(part, layout + 1, index);
}

}  // namespace perdix::kernels
