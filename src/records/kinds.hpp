// All that perdix knows about each kind of frame. A new kind of record is a FrameKind and a row here.
#pragma once

#include <perdix/detail/frame_layout.hpp>
#include <perdix/value.hpp>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "format/arrays.hpp"
#include "format/finding.hpp"
#include "format/format.hpp"
#include "format/metrics.hpp"

namespace perdix::records {

using detail::FrameKind;

struct Kind {
  enum class Holds : detail::u8 { records, definition, token_ids, nothing, control };

  Holds holds = Holds::records;
  bool is_in_rings = true;
  bool is_in_history = true;
  bool has_format = false;
  bool has_many_lanes = false;
  bool has_pieces = false;
  /// The program's own kernels write it, so its place tells how far a warp has got.
  bool marks_progress = false;

  // These take a whole record as it was written, and its format if it has one. Any bytes are safe.

  /// Null if the bytes are the text.
  void (*append_text)(std::string_view bytes, const format::Format* format, format::TextBuffer& out) = nullptr;
  /// These three are null if it has none.
  std::vector<Value> (*values)(std::string_view bytes, const format::Format* format) = nullptr;
  std::vector<Metric> (*metrics)(std::string_view bytes) = nullptr;
  /// Whoever writes a record that has one gives it the level `error`.
  std::optional<format::Alarm> (*alarm)(std::string_view bytes) = nullptr;
};

/// By FrameKind, from `text` on.
inline constexpr std::array kKinds{
    // text
    Kind{.has_many_lanes = true, .has_pieces = true, .marks_progress = true},
    // formatted
    Kind{.has_format = true,
         .has_many_lanes = true,
         .has_pieces = true,
         .marks_progress = true,
         .append_text = [](auto bytes, const auto* format, auto& out) { format->append(bytes, out); },
         .values = [](auto bytes, const auto* format) { return format->values(bytes); }},
    // definition
    Kind{.holds = Kind::Holds::definition, .has_format = true},
    // arrays
    Kind{.has_pieces = true,
         .append_text = [](auto bytes, const auto* /*format*/, auto& out) { format::append_arrays(bytes, out); },
         .values = [](auto bytes, const auto* /*format*/) { return format::values_of_arrays(bytes); },
         .metrics = format::metrics_of_arrays,
         .alarm = [](auto bytes) { return format::alarm_of(format::metrics_of_arrays(bytes)); }},
    // token
    Kind{.is_in_rings = false},
    // tokens
    Kind{.holds = Kind::Holds::token_ids, .is_in_history = false, .has_many_lanes = true, .has_pieces = true},
    // mark
    Kind{.holds = Kind::Holds::nothing, .is_in_history = false},
    // finding
    Kind{.has_pieces = true,
         .append_text = [](auto bytes, const auto* /*format*/, auto& out) { format::append_finding(bytes, out); },
         .values = [](auto bytes, const auto* /*format*/) { return format::values_of_finding(bytes); },
         .alarm = format::alarm_of_finding},
};

/// For each from `open` on.
inline constexpr Kind kControlKind{.holds = Kind::Holds::control, .is_in_history = false, .has_pieces = true};

/// Null if there is no such kind.
inline const Kind* find_kind(FrameKind id) {
  const std::size_t row = static_cast<std::size_t>(id) - static_cast<std::size_t>(FrameKind::text);
  if (row < kKinds.size()) return &kKinds[row];
  return id >= FrameKind::open && id <= FrameKind::placeholder ? &kControlKind : nullptr;
}

}  // namespace perdix::records
