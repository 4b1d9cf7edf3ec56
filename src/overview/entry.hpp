#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <perdix/level.hpp>
#include "streams/stream.hpp"
#include "text/line.hpp"

namespace perdix::overview {

/// Nanoseconds since 1970, as in records.
using Time = std::uint64_t;
inline constexpr Time kSecond = 1'000'000'000;

/// Where lines come from. They keep it for as long as they are shown, which may be longer than the stream is.
struct Source {
  streams::Key key;
  std::string title;  // Both are safe to show.
  std::string host;
};

/// Why a line stands out. `marked` is by a user's pattern.
enum class Concern : std::uint8_t { none, marked, warning, error };

/// One line of a stream, or a note of ours about it. It changes when its program redraws it.
struct Entry {
  std::shared_ptr<const Source> source;
  text::StyledText styled;
  Level level = Level::info;
  Role role = Role::none;
  Concern concern = Concern::none;
  bool is_note = false;
  bool is_gap = false;                 // A note that says that output is missing.
  bool is_finished = false;            // There is a line after it.
  bool is_growing = false;             // It is among the timeline's lines that have no place yet.
  std::uint64_t row = 0;               // Counts its stream's lines.
  Time time = 0;                       // Of its last change.
  std::optional<std::uint64_t> place;  // Its number in the timeline.

  const std::string& text() const { return styled.text; }
  bool is_blank() const { return text().find_first_not_of(' ') == std::string::npos; }
  std::size_t memory() const { return sizeof(Entry) + text().size() + (styled.spans.size() * sizeof(styled.spans[0])); }
};

using EntryPtr = std::shared_ptr<Entry>;

}  // namespace perdix::overview
