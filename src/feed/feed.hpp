#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "feed/follower_index.hpp"
#include "history/cursor.hpp"
#include "history/selector.hpp"
#include "protocol/messages.hpp"

namespace perdix::feed {

/// The answer to one Read, a message at a time. It holds a cursor, and none of the output.
///
/// It takes the store's lock for one stream at a time.
class Feed {
 public:
  /// How many streams stay followed after their ends, since a kernel may still write to one.
  static constexpr std::size_t kEndedKept = 1000;
  /// New matches wait to be announced while the reader has this many ended streams to read.
  static constexpr std::size_t kMaxUnreadEnded = 1024;

  /// Throws if the patterns do not choose what the request needs. A daemon's follower needs `followers`.
  Feed(const history::Store& store, const protocol::Read& request, FollowerIndex* followers = nullptr,
       FollowerIndex::Id id = 0);

  void notice(const history::Store::Changes& changes);

  /// Nothing until there is a change to notice. Done is the last. Frames are valid until the next call.
  std::optional<protocol::Message> next();

  /// The stored bytes that it has yet to give.
  detail::u64 lag() const;

 private:
  struct Unfinished {
    streams::Position end;  // When it was chosen. A stream that is not followed is done there.
    detail::u64 reached;    // In bytes.
    bool has_ended;
  };

  struct HashOfKey {
    std::size_t operator()(streams::Key key) const noexcept { return key.producer + key.stream; }
  };

  struct Jump {
    std::optional<streams::Position> from;  // Until the reader has been told.
    detail::u64 reach = 0;  // The next comes only after this byte, or a flood would be nothing but gaps.
  };

  /// When a stream was opened, and its key.
  using Opening = std::pair<detail::u64, streams::Key>;

  // These want the store's lock.
  void announce(streams::Key key, streams::Position from);
  void note_finished(streams::Key key);
  /// The byte from which to read a stream in order to get about its last `bytes`.
  detail::u64 start_of_tail(streams::Key key, detail::u64 bytes) const;

  std::vector<protocol::Bookmark> choose(const protocol::Read& request) const;
  void start(const protocol::Bookmark& start, const protocol::Read& request);
  void queue_matches(const std::vector<streams::Key>& candidates);
  void admit_matches();
  void note_end(streams::Key key);
  void note_mark(streams::Key key);
  void retire();
  void forget(streams::Key key);
  std::optional<protocol::Message> next_message();
  std::optional<streams::Event> next_event();
  streams::Event keep_up(streams::Event event);

  const history::Store& store_;
  protocol::Follow follow_;
  bool single_;
  bool screens_;
  bool states_only_;
  bool retires_;
  std::optional<detail::u64> max_behind_;
  std::optional<detail::u64> producer_;
  history::Selector selector_;
  std::optional<FollowerIndex::Registration> registration_;
  history::Cursor cursor_;
  detail::u64 since_ = 0;  // As the reader was last told.
  // Every match that was opened before the first has been queued. That will hold for the second after the next notice.
  detail::u64 queued_before_ = 0;
  detail::u64 stored_before_ = 0;

  std::map<Opening, history::Pin> queued_;  // New matches that have yet to be announced.
  std::deque<Opening> finished_;            // To be retired, in the order in which their ends were given.
  std::size_t unread_ended_ = 0;            // How many of `unfinished_` have ended.

  std::set<streams::Key> chosen_;
  std::set<std::string> chosen_names_;
  std::unordered_map<streams::Key, Unfinished, HashOfKey> unfinished_;
  std::map<streams::Key, Jump> jumps_;
  std::map<streams::Key, history::Pin> updated_;
  std::deque<protocol::Message> announcements_;
  bool said_caught_up_ = false;
};

}  // namespace perdix::feed
