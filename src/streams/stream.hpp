// What history, the daemon and its clients say to each other about streams.
#pragma once

#include <perdix/detail/frame_layout.hpp>

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace perdix::streams {

using detail::Count;
using detail::u32;
using detail::u64;

/// Names one run of one stream, for ever.
struct Key {
  u64 producer = 0;
  u32 stream = 0;

  friend auto operator<=>(const Key&, const Key&) = default;
};

struct Definition {
  std::string name;
  u32 run = 1;  // Counts the uses of the name.
  std::map<std::string, std::string> labels;
  u64 opened = 0;  // When the daemon stored it. Rises from each stream to the next.
};

struct Ending {
  bool lost = false;   // The producer vanished without closing the stream.
  std::string reason;  // Empty for an ordinary end.
};

struct Info {
  Key key;
  Definition definition;
  bool superseded = false;  // There is a later run.
  Count stored{};
  Count dropped{};
  u64 updated = 0;
  std::optional<Ending> ending;

  /// The name that selects this run.
  std::string title() const { return definition.name + (superseded ? "@" + std::to_string(definition.run) : ""); }
  std::string_view state() const {
    if (!ending) return "live";
    return ending->lost ? "lost" : "ended";
  }
};

/// A place in a stream: how many of its chunks lie before, and what they hold.
struct Position {
  u64 chunk = 0;
  Count before{};
};

/// Whole text frames, back to back.
struct Frames {
  std::string_view bytes;
};

struct Gap {
  std::string reason;  // "dropped" or "damaged".
  Count missing{};
};

/// What a cursor yields.
struct Event {
  Key key;
  Position at;
  Position next;
  u64 time = 0;
  std::variant<Frames, Gap, Ending> what;
};

/// "1 record", "12 records".
std::string counted(u64 count, std::string_view noun);

/// As users are told: "12 records (480 bytes) dropped", "lost: its producer vanished".
std::string describe(const Gap& gap);
std::string describe(const Ending& ending);

}  // namespace perdix::streams
