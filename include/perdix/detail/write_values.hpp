// Writing a formatted record: its format's definition, unless the ring has had it, and then its values.
#pragma once

#include <perdix/detail/write.hpp>

namespace perdix::detail {

struct Text {
  const char* data;
  u64 length;
};

/// The same for every call at one site.
struct Format {
  const char* definition;  // Aligned, and padded to a whole cell.
  u64 id;
  u16 definition_bytes;
  u16 text_bytes;
  u16 value_bytes;
  u16 strings;
};

/// A record that lies in parts, each of which starts a cell: `head`, which is padded already, and then the strings.
struct Values {
  FormatCell format;
  Text head;
  const Text* strings;
  u64 passed;

  PERDIX_INLINE void operator+=(u32 bytes) { passed += bytes; }
};

template <>
inline constexpr bool kIsFormatted<Values> = true;

PERDIX_INLINE Cell cell_at(const Values& values, u32 at, u32 /*length*/) {
  u64 offset = values.passed + at;
  Text part = values.head;
  for (const Text* next = values.strings; offset >= part.length; part = *next++) {
    offset -= round_up(part.length, kCellBytes);
  }
  return load_cell(part.data + offset, smaller(part.length - offset, kCellBytes));
}

/// Writes a record for each of the group's lanes, and says whether the caller's went in. `all` and `group` are as in
/// write_records, and a group's lanes share `format` too. `values` is aligned, and padded to a whole cell.
template <class Lanes>
PERDIX_INLINE bool write_values(const Lanes& all, const Lanes& group, const Route& route, FrameTraits traits,
                                const Format& format, const char* values, const Text* strings) {
  const u32 leader = lowest_bit(group.mask());
  u64& place = route.control->defined[format.id % kFormatPlaces];
  const bool is_defined = group.broadcast(load_acquire(place), leader) == format.id;
  u64 length = format.strings != 0 ? round_up(format.value_bytes, kCellBytes) : format.value_bytes;
  for (u32 i = 0; i < format.strings; ++i) length += round_up(strings[i].length, kCellBytes);

  u32 owners = group.mask();
  // One loop for both frames, so that there is one copy of the writer.
  for (bool defining = all.ballot(!is_defined) != 0;; defining = false) {
    const Text head = defining ? Text{format.definition, format.definition_bytes} : Text{values, format.value_bytes};
    const Values data{{format.id, format.text_bytes}, {head.data, round_up(head.length, kCellBytes)}, strings, 0};
    const u32 definer = is_defined ? 0 : 1U << leader;
    traits.kind = defining ? FrameKind::definition : FrameKind::formatted;
    const bool written =
        write_records(all, group, route, traits, defining ? definer : owners, data, defining ? head.length : length);
    if (!defining) return written;
    if (is_defined) continue;

    if (group.ballot(written) != 0) {
      if (leads(group)) store_release(place, format.id);
    } else {
      // Nobody could read the records.
      const bool is_open = group.broadcast(load_relaxed(route.slot->closed_below), leader) <= route.stream;
      if (is_open) count_drop(group, route, owners, data, length);
      owners = 0;
    }
  }
}

}  // namespace perdix::detail
