// What a named cursor knows: how far its readers have got in each stream, and what they had read but not yet given out.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "streams/stream.hpp"

namespace perdix::cursors {

using detail::Count;
using detail::u32;
using detail::u64;

/// What one stage of a reader holds back of a stream: an unfinished line, say.
struct Held {
  std::string stage;
  std::string state;  // For the same stage of the next reader.
  std::string text;   // For a reader without that stage, which gives it out first.
};

/// Takes the stage's part out of `held`, if it has one.
inline std::optional<std::string> take_state(std::vector<Held>& held, std::string_view stage) {
  const auto found = std::ranges::find(held, stage, &Held::stage);
  if (found == held.end()) return std::nullopt;
  std::string state = std::move(found->state);
  held.erase(found);
  return state;
}

using HeldByStream = std::vector<std::vector<Held>>;

struct Place {
  std::string name;
  u32 run = 0;
  streams::Position position;
  Count passed{};  // The frames at the start of the chunk there that have been read too.
  u64 time = 0;    // Of the last that was read.
  bool ended = false;
  std::vector<Held> held;  // From the output backwards.

  /// Whether a reader has nothing more to get from it.
  bool is_spent() const {
    return ended && std::ranges::all_of(held, [](const Held& each) { return each.text.empty(); });
  }
};

/// The streams that a reader asked for.
struct Scope {
  std::vector<std::string> patterns;
  std::vector<std::string> literals;     // The names which made patterns literal then.
  std::optional<std::string> only_name;  // For a reader of one name. Empty until it is known.

  friend auto operator<=>(const Scope&, const Scope&) = default;
};

/// In one host's history.
struct Places {
  bool has_begun = false;
  u64 began = 0;   // Streams that were opened no earlier are new to the cursor.
  u64 looked = 0;  // Its readers have heard of the streams that were opened earlier.
  std::map<streams::Key, Place> by_key;
  /// A scope's streams that were opened from `began` until before this time, and have no place, have been read to their
  /// ends.
  std::map<Scope, u64> covered;

  void cover(const Scope& scope, u64 before) { covered[scope] = std::max(covered[scope], before); }
};

struct State {
  std::map<std::string, Places> by_host;
  std::string unwritten;  // Output that the last reader had made when it was stopped, and that nobody took in time.
};

}  // namespace perdix::cursors
