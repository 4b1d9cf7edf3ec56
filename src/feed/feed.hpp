#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "feed/audience.hpp"
#include "history/cursor.hpp"
#include "history/selector.hpp"
#include "protocol/messages.hpp"

namespace perdix::feed {

/// The answer to one Read, a message at a time. It holds a cursor, and none of the output.
class Feed {
 public:
  /// Throws if the patterns do not choose what the request needs. To follow, it needs a seat in an audience.
  Feed(const history::Store& store, const protocol::Read& request, Audience* audience = nullptr, Audience::Id id = 0);

  void notice(const history::Store::Changes& changes);

  /// Nothing until there is a change to notice. Done is the last. Frames are valid until the next call.
  std::optional<protocol::Message> next();

  /// The stored bytes that it has yet to give.
  detail::u64 lag() const;

 private:
  struct Unfinished {
    streams::Position end;  // When it was chosen. A stream that is not followed is done there.
    detail::u64 reached;    // In bytes.
  };

  struct HashOfKey {
    std::size_t operator()(streams::Key key) const noexcept { return key.producer + key.stream; }
  };

  struct Jump {
    std::optional<streams::Position> from;  // Until the reader has been told.
    detail::u64 reach = 0;  // The next comes only after this byte, or a flood would be nothing but gaps.
  };

  // These want the store's lock.
  std::vector<streams::Key> choose(const protocol::Read& request) const;
  bool is_new_match(streams::Key key) const;
  void announce(streams::Key key, streams::Position from);
  /// The byte from which to read a stream in order to get about its last `bytes`.
  detail::u64 start_of_tail(streams::Key key, detail::u64 bytes) const;

  void start_at_byte(streams::Key key, detail::u64 byte);
  void add_new_matches(const std::vector<streams::Key>& candidates);
  std::optional<protocol::Message> next_message();
  std::optional<streams::Event> next_event();
  streams::Event keep_up(streams::Event event);

  const history::Store& store_;
  protocol::Follow follow_;
  bool single_;
  bool screens_;
  bool states_only_;
  std::optional<detail::u64> most_behind_;
  std::optional<history::Selector> selector_;
  std::optional<Audience::Seat> seat_;
  history::Cursor cursor_;
  detail::u64 since_ = 0;

  std::set<streams::Key> chosen_;
  std::set<std::string> chosen_names_;
  std::unordered_map<streams::Key, Unfinished, HashOfKey> unfinished_;
  std::map<streams::Key, Jump> jumps_;
  std::map<streams::Key, history::Pin> updated_;
  std::deque<protocol::Message> announcements_;
  bool said_caught_up_ = false;
};

}  // namespace perdix::feed
