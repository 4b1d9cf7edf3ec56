#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "history/cursor.hpp"
#include "history/selector.hpp"
#include "protocol/messages.hpp"

namespace perdix::feed {

/// The answer to one Read, a message at a time. It holds a cursor, and none of the output.
class Feed {
 public:
  /// Throws if the patterns do not choose what the request needs.
  Feed(const history::Store& store, const protocol::Read& request);

  void notice(const history::Store::Changes& changes);

  /// Nothing until there is a change to notice. Done is the last. Frames are valid until the next call.
  std::optional<protocol::Message> next();

 private:
  struct Jump {
    std::optional<streams::Position> from;  // Until the reader has been told.
    detail::u64 reach = 0;  // The next comes only after this byte, or a flood would be nothing but gaps.
  };

  // These want the store's lock.
  std::vector<streams::Info> choose(const protocol::Read& request) const;
  std::vector<streams::Key> opened_since() const;
  bool is_new_match(streams::Key key) const;
  void announce(streams::Key key, streams::Position from);
  /// The byte from which to read a stream in order to get about its last `bytes`.
  detail::u64 start_of_tail(streams::Key key, detail::u64 bytes) const;

  void add_new_matches(const std::vector<streams::Key>& candidates);
  std::optional<streams::Event> next_event();
  streams::Event keep_up(streams::Event event);

  const history::Store& store_;
  protocol::Follow follow_;
  bool single_;
  bool screens_;
  bool states_only_;
  std::optional<detail::u64> most_behind_;
  std::optional<history::Selector> selector_;
  history::Cursor cursor_;
  detail::u64 since_ = 0;

  std::set<streams::Key> chosen_;
  std::set<std::string> chosen_names_;
  /// The streams that are not done, and for one that is not followed, the chunk at which it will be.
  std::map<streams::Key, detail::u64> unfinished_;
  std::map<streams::Key, Jump> jumps_;
  std::set<streams::Key> updated_;
  std::deque<protocol::Message> announcements_;
  bool said_caught_up_ = false;
};

}  // namespace perdix::feed
