// What goes over perdixd's socket, where a connection carries one request and the answers to it, and over a job's.
//
// Each message is an Envelope and a payload, as in streams/payload.hpp.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "streams/stream.hpp"

namespace perdix::protocol {

using detail::u32;
using detail::u64;

/// Peers of different versions refuse each other, so raise it with any change to the messages or to what rings hold.
constexpr detail::u16 kProtocolVersion = 3;
constexpr u32 kLargestMessage = u32{16} << 20;

/// The same in every version, as is Failure, so that any two versions can tell each other that they differ.
using streams::Envelope;

struct Failure {
  std::string message;
};

struct Done {};

/// Comes with the eventfd that the producer's host threads raise. Answered by Done. The connection then lasts for as
/// long as the producer does, and carries its OfferRings and OfferPipes.
struct Produce {
  u64 producer = 0;
  int pid = 0;
  std::string program;
};

/// Comes with the ring's memfd.
struct OfferRing {};

/// Comes with the reading end of a pipe that the producer copies into the stream. If it dies, the daemon takes the
/// rest.
struct OfferPipe {
  u32 stream = 0;
};

/// Answered by an Info for each stream, and Done.
struct List {
  std::vector<std::string> patterns;
  bool every_run = false;
  std::optional<u64> max_ended;
  bool exact = false;  // A pattern that is a stream's name takes nothing below it.
};

/// Answered by the stream's Info if there is one, and Done.
struct Describe {
  streams::Key key;
};

enum class Follow { no, until_ended, forever };

struct Bookmark {
  streams::Key key;
  streams::Position position;
};

/// Picks a Read up where an earlier one was, in place of choosing streams anew.
struct Resume {
  u64 since = 0;  // From Begin. A stream that was opened later is a new match.
  std::vector<Bookmark> bookmarks;
};

/// Answered by an Info for each stream, Begin, and Events, with an Info before those of each new match and CaughtUp
/// whenever there are no more for now. Done ends it. A follower gets an Update when a stream's `attention` or `removed`
/// changes, and when its job exits before it ends.
struct Read {
  std::vector<std::string> patterns;
  bool single = false;        // Exactly one stream.
  bool may_be_empty = false;  // Otherwise a pattern that matches nothing is a Failure.
  std::optional<u64> max_ended;
  Follow follow = Follow::no;
  std::optional<u64> last_bytes;  // Start this far, or a little further, from each stream's end.
  std::optional<Resume> resume;
  /// A job on a terminal starts at its screen's origin, or as near it as `last_bytes` allows. A checkpoint follows.
  bool screens = false;
  /// A stream that is more than this many bytes behind jumps ahead, with a "skipped" gap. With `screens`, a checkpoint
  /// follows that too.
  std::optional<u64> max_behind;
  std::optional<u64> first_byte;  // Start at the chunk that reaches this byte.
  bool states_only = false;       // No Events, but an Update for each end.
  bool exact = false;             // As in List.
  std::optional<u64> producer;    // New matches are only that one's streams.
};

/// With Follow::forever: no more Events will come for these ended streams, though Updates may. Every match that was
/// opened before `since` has been announced, so a Resume from there needs no bookmarks for them.
struct Retired {
  u64 since = 0;
  std::vector<streams::Key> keys;
};

struct Update {
  streams::Info info;
};

struct Begin {
  u64 time = 0;
};

struct CaughtUp {};

/// Answered by Status.
struct GetStatus {};

/// As Prometheus has them: a counter if its name ends in `_total`, and else a gauge. No text here is a user's.
struct Metric {
  std::string name;
  std::string help;
  std::string label;                      // Empty if it has just one sample.
  std::map<std::string, double> samples;  // By the label's value.
};

struct Status {
  int pid = 0;
  std::string version;
  std::string socket;
  std::string history;
  u64 started = 0;
  u64 producers = 0;
  u64 clients = 0;
  u64 live_streams = 0;
  u64 streams = 0;
  u64 history_bytes = 0;
  streams::Count stored{};
  streams::Count dropped{};
  u64 failed_writes = 0;
  u64 refused_peers = 0;
  std::vector<Metric> metrics;
};

/// Answered by Done.
struct Stop {
  bool force = false;
};

/// Clears the stream's `attention`. Answered by Done.
struct LookAt {
  streams::Key key;
};

/// Passed on to that producer, which makes its lock file and its job's socket anew if they have been deleted. Answered
/// by Done, or by Failure if it is not connected.
struct RestoreFiles {
  u64 producer = 0;
};

/// Removes the ended streams that match as in an `exact` List, earlier runs too. Answered by Done.
struct Remove {
  std::vector<std::string> patterns;
};

/// Has other hosts' streams stored. Answered by Imported, after which the connection may carry another.
struct Import {
  std::string_view bytes;  // A parcel: see parcels/parcel.hpp.
};

struct Imported {
  std::string failure;  // Empty once all is in history. Otherwise the same is worth trying again later.
};

// To a job's holder. Only Send and Signal are answered, by Done. Stop hangs the job up, and ends the recording
// of processes that it leaves behind.

/// A viewer's keys, as its terminal sent them.
struct Keys {
  std::string_view bytes;
};

/// A viewer's size. The job has that of the viewer who last resized or typed.
struct Resize {
  int columns = 0;
  int rows = 0;
};

struct Repaint {};

/// Comes after the text, which is one Pasted. Answered once the job's terminal has taken all of it, or
/// the holder keeps a short rest for a job that is not reading.
struct Send {
  std::vector<std::string> keys;
  bool enter = false;
  bool is_typed = false;  // The text is no paste, even to a job that has asked for those to be marked.
};

struct Pasted {
  std::string_view bytes;
};

struct Signal {
  int number = 0;
  bool escalates = false;     // With TERM: the job's own process sees to it that everything ends, by KILL if need be.
  bool is_passed_on = false;  // It came from elsewhere than `perdix kill`.
};

/// Whether somebody is looking at a viewer. It says so at once and at each change, while WantsFocus is on.
struct Focus {
  bool has_focus = false;
};

/// A viewer's answer to AskColours: as much as its terminal has told it.
struct Colours {
  std::map<std::string, std::string> colours;
};

// From a holder to a viewer, which is a peer that has sent Resize.

/// Whether the job has focus events on.
struct WantsFocus {
  bool on = false;
};

/// By their names in job::Palette.
struct AskColours {
  std::vector<std::string> names;
};

/// Escapes with which the job has just written to the clipboard.
struct Yank {
  std::string_view bytes;
};

/// Output that has followed the viewer's keys. History has it too, but takes longer.
struct Echo {
  struct Place {
    u64 at = 0;  // In the stream's bytes.
    int columns = 0;
    int rows = 0;
  } place;
  std::string_view bytes;
};

using Message = std::variant<Failure, Done, Produce, OfferRing, List, Describe, Read, streams::Info, Begin,
                             streams::Event, CaughtUp, GetStatus, Status, Stop, Update, LookAt, Remove, Keys, Resize,
                             Repaint, Send, Pasted, Signal, Import, Imported, Retired, OfferPipe, Focus, Colours,
                             WantsFocus, AskColours, Yank, Echo, RestoreFiles>;

/// Appends the envelope and the payload.
void encode(const Message& message, std::string& out);

/// Frames and typed bytes point into `payload`. Throws an Error for anything malformed.
Message decode(const Envelope& envelope, std::string_view payload);

}  // namespace perdix::protocol
