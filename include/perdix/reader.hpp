// Reading streams from a program. See docs/reading.md.
#pragma once

#include <perdix/error.hpp>
#include <perdix/level.hpp>
#include <perdix/value.hpp>

#include <array>
#include <chrono>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <perdix/detail/daemon_path.hpp>

namespace perdix {

using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

/// A record, a gap where records are missing, or the end of a stream. The fields of the other kinds are empty.
struct Event {
  enum class Kind { record, gap, end };
  struct Place {
    std::array<std::uint32_t, 3> block;
    std::array<std::uint32_t, 3> thread;
  };
  struct Missing {
    std::uint64_t records;
    std::uint64_t bytes;
  };

  Kind kind = Kind::record;
  std::string stream;  ///< Empty for a gap that stands for whole streams which history has forgotten.
  std::uint32_t run = 0;
  WallTime time;

  std::string text;  ///< The bytes as they were written, so a character can be split between records.
  Level level = Level::info;
  Role role = Role::none;
  std::vector<Value> values;    ///< One for each conversion of a format, or each number or array of a Python template.
  std::vector<Metric> metrics;  ///< Those of them that are single numbers in named fields.
  std::optional<std::uint32_t> token;
  std::optional<Place> place;  ///< If a kernel wrote it.
  std::string file;            ///< With `line`, where its `PERDIX_PRINTF` stands.
  std::uint32_t line = 0;
  bool early = false;  ///< It has not waited for a record that was due before it, since that one's GPU stood still.

  /// Of a gap: "dropped", "expired", "damaged" or "cut".
  /// Of an end: "closed", "killed", "error" or "unknown", and for tokens "eos", "stop" or "length" for "closed".
  std::string reason;
  std::string message;             ///< The same in words, with the cause of an error.
  std::optional<Missing> missing;  ///< Of a gap, if that is known.
  std::optional<int> exit;         ///< Of a job's end.
};

enum class Follow {
  no,           ///< Stop at what is stored now, as `perdix cat` does.
  until_ended,  ///< As `cat -f`.
  forever,      ///< As `cat -F`: also wait for a first match, and follow new runs.
};

struct ReadOptions {
  Follow follow = Follow::no;
  /// As `--host`: read these hosts' histories from a shared disk, with no daemon. A follower until
  /// the end throws an Error once all that it waits for has been silent for a minute.
  std::vector<std::string> hosts = {};
};

/// The events of the streams that match: each stream's in order, and different streams' merged by time. It is a range.
/// It holds a chunk or so however slowly it is read, and goes on where it was if perdixd is replaced. One thread at a
/// time may use it.
class EventReader {
 public:
  /// No patterns match every stream. Throws an Error if one matches nothing, except with `Follow::forever`.
  explicit EventReader(const std::vector<std::string>& patterns, const ReadOptions& options = {});
  EventReader(EventReader&& other) noexcept;
  EventReader& operator=(EventReader&& other) noexcept;
  ~EventReader();

  /// Waits for the next event. Nothing once there are no more.
  std::optional<Event> next();

  /// For an event loop: the next event if it is at hand. If not, and unless `is_done`, call it again once `fd` is
  /// readable or `timeout` has passed. Both can change with each call; -1 is no descriptor.
  std::optional<Event> poll();
  bool is_done() const;
  int fd() const;
  std::optional<std::chrono::milliseconds> timeout() const;

  struct Iterator {
    using value_type = Event;
    using difference_type = std::ptrdiff_t;

    const Event& operator*() const { return *event; }
    Iterator& operator++() {
      event = reader->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !event; }

    EventReader* reader;
    std::optional<Event> event;
  };
  Iterator begin() { return {this, next()}; }
  static std::default_sentinel_t end() { return {}; }

 private:
  class Events;
  std::unique_ptr<Events> events_;
};

/// What `perdix ls --json` says of one run of a stream.
struct StreamInfo {
  std::string name;
  std::uint32_t run = 0;
  std::string state;   ///< "live", "ended" or "lost"; with `hosts`, also "silent".
  std::string reason;  ///< Why it failed or was lost.
  std::optional<int> exit;
  bool killed = false;
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  std::uint64_t dropped = 0;
  bool attention = false;
  std::map<std::string, std::string> labels;
  std::string host;  ///< If the bridge has brought it.
  WallTime opened;
  WallTime updated;
  std::optional<std::uint64_t> tokens;
  std::optional<double> tokens_per_second;
  std::optional<double> time_to_first_token;  ///< In seconds.
  std::optional<double> quiet;                ///< Seconds since a live stream's last output.
  std::optional<WallTime> silent_since;       ///< When a silent stream's host was last heard.
};

/// The streams that match, if any, in natural order. `hosts` is as in ReadOptions.
std::vector<StreamInfo> list_streams(std::vector<std::string> patterns = {},
                                     const std::vector<std::string>& hosts = {});

}  // namespace perdix
