// What history, the daemon and its clients say to each other about streams.
#pragma once

#include <perdix/decoding.hpp>
#include <perdix/detail/frame_layout.hpp>

#include <array>
#include <compare>
#include <cstdint>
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

/// Whether `perdix run` writes a stream, and through what its command does.
enum class Job { none, terminal, pipes };

/// Where a stream that the bridge has brought here was written.
struct Provenance {
  std::string host;
  u64 opened = 0;  // There.
};

struct Definition {
  std::string name;
  u32 run = 1;  // Counts the uses of the name.
  std::map<std::string, std::string> labels;
  u64 opened = 0;  // When the daemon stored it. Rises from each stream to the next.
  Job job = Job::none;
  std::optional<Provenance> imported;

  u64 first_opened() const { return imported ? imported->opened : opened; }
};

struct Ending {
  bool lost = false;        // The producer vanished without closing the stream.
  std::string reason;       // Empty for an ordinary end.
  std::optional<int> exit;  // A job's status, or 128 + N for signal N.
  bool killed = false;      // `perdix kill` ended the job, or the job that its producer was part of.
};

/// Whether something went wrong. A job that its user killed has not failed, whatever its status.
bool is_failure(const Ending& ending);

/// How far a stream's tokens have been decoded: what a new daemon needs to go on, and what their rate follows from.
struct Tokens {
  u32 vocabulary = 0;  // Its place in the producer's annex.
  Decoding decoding;
  std::string state;  // The decoder's.
  u64 began = 0;      // When the program opened the stream.
  u64 first = 0;      // When the first token was emitted; 0 before that.
  u64 last = 0;
  u64 others = 0;  // The stream's records that are not tokens.
  /// Only in the stream's last checkpoint: "eos", "stop", or "length" if the producer ended it.
  std::string finish;
};

/// The first record of a stream that had a number which was not finite: a metric, or what a watch found.
struct FirstAlarm {
  u64 time = 0;
  std::optional<std::int64_t> step;
  std::string text;
};

/// A job's state at one place in its stream, or a token stream's. Places are counted in the stream's bytes.
///
/// A job on a terminal has one at its start, every kCheckpointBytes, and wherever its size, its screen or one of the
/// counts below changes. A replay may begin at any of them.
struct Checkpoint {
  u64 at = 0;
  int columns = 0;
  int rows = 0;
  std::string modes;  // Escapes that bring a new terminal to the job's modes, margins, colours and cursor.
  u64 origin = 0;     // A replay from the checkpoint here, or from an earlier one, gives the whole screen.
  u64 sent = 0;       // Where `perdix send` last began to type.
  u64 calls = 0;      // How often the job has asked for attention.
  std::string call;   // What it said the last time, if anything.
  /// A token stream has a checkpoint at its start, at its first token, at its end, and wherever a batch leaves the
  /// decoder in a new state. Only `at` and this mean anything there.
  std::optional<Tokens> tokens;
  /// The job's status, once it has exited while processes that it left behind still hold its output. All that the job
  /// itself wrote lies before the first checkpoint that has it.
  std::optional<int> exit;
  /// A stream that is no job has a checkpoint wherever such a number asks for attention.
  std::optional<FirstAlarm> first_alarm;
  bool killed = false;  // With `exit`, as in an Ending.

  std::optional<Ending> outcome() const {
    return exit ? std::optional(Ending{.exit = exit, .killed = killed}) : std::nullopt;
  }
};

constexpr u64 kCheckpointBytes = u64{64} << 10;

struct Info {
  Key key;
  Definition definition;
  bool superseded = false;  // There is a later run, or another stream's has replaced it.
  Count stored{};
  Count dropped{};
  u64 updated = 0;
  std::optional<Ending> ending;
  std::optional<Checkpoint> checkpoint;  // The latest.
  bool attention = false;                // It has asked for it since it was last looked at.
  bool removed = false;                  // Only followers hear of such a stream.
  // Only a reader of hosts' folders fills these in.
  std::string read_from;
  std::optional<u64> silent_since;  // When that host was last heard, by its own clock.

  /// The name that selects this run.
  std::string title() const { return definition.name + (superseded ? "@" + std::to_string(definition.run) : ""); }
  /// A job's status, which may be known before its stream ends.
  std::optional<int> exit() const {
    if (ending && ending->exit) return ending->exit;
    return checkpoint ? checkpoint->exit : std::nullopt;
  }
  /// Whether it is a job that has exited, and whose leftover processes are still being recorded.
  bool lingers() const { return !ending && exit(); }
  /// How the stream has ended, or else how its job has.
  std::optional<Ending> outcome() const { return lingers() ? checkpoint->outcome() : ending; }
  bool was_killed() const { return ending ? ending->killed : checkpoint && checkpoint->killed; }
  std::string_view state() const {
    if (!ending) return silent_since ? "silent" : "live";
    return ending->lost ? "lost" : "ended";
  }
};

/// Since when a stream has written nothing, unless it has ended. A job on a terminal is also updated by a viewer's
/// size and by `send`, so there only the time of its `last_record` counts, if that is known and not 0.
std::optional<u64> quiet_since(const Info& info, u64 last_record);

struct TokenPace {
  u64 count = 0;
  std::optional<double> seconds_to_first;  // From the stream's opening.
  std::optional<double> per_second;        // From the first token to the latest.
};

/// Nothing unless it is a token stream.
std::optional<TokenPace> token_pace(const Info& info);

/// A place in a stream: how many of its chunks lie before, and what they hold.
struct Position {
  u64 chunk = 0;
  Count before{};
};

/// Whole frames, back to back.
struct Frames {
  std::string_view bytes;
};

/// In place of a Gap's reason, before a run of early records: what is missing there has yet to come.
inline constexpr const char* kEarlyNotice = "early";

struct Gap {
  std::string reason;  // "dropped", "damaged", "expired", "cut", or for a reader that asked to keep up, "skipped".
  Count missing{};
  bool is_counted = true;  // Otherwise nobody can know how much is missing.
};

/// What a cursor yields.
struct Event {
  Key key;
  Position at;
  Position next;
  u64 time = 0;
  std::variant<Frames, Gap, Ending, Checkpoint> what;
};

/// Goes before a message's payload, on a socket and in a parcel. Each of those has its own versions and types.
struct Envelope {
  u32 size;  // Of the payload.
  detail::u16 version;
  detail::u16 type;
};

inline constexpr std::array kLevelNames{"trace", "debug", "info", "warning", "error"};

/// One of kLevelNames or "warn", in any case.
std::optional<Level> parse_level(std::string_view text);

/// "1 record", "12 records".
std::string counted(u64 count, std::string_view noun);

/// As users are told: "12 records (480 bytes) dropped", "lost: its producer vanished", "ended with status 3",
/// "killed".
std::string describe(const Gap& gap);
std::string describe(const Ending& ending);
/// "silent since 14:30:05", with the date if that was another day.
std::string describe_silence(u64 since);

}  // namespace perdix::streams
