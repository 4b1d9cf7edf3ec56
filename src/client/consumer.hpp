#pragma once

#include <utility>

#include "records/record.hpp"
#include "streams/stream.hpp"

namespace perdix::client {

/// Where a Reader's records go. Streams are numbered from 0 in the order in which they are added. With Follow::forever,
/// a new stream may take over the number of one that has ended.
class Consumer {
 public:
  Consumer() = default;
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  virtual ~Consumer() = default;

  virtual void add(std::size_t /*stream*/, const streams::Info& /*info*/) {}
  /// Says where the stream's first event lies, just before passing it on.
  virtual void start(std::size_t /*stream*/, streams::Position /*position*/) {}
  virtual void record(std::size_t stream, const records::Record& record) = 0;
  /// Whether a stream on its own may come as Rendering joins its records, and from other threads.
  virtual bool takes_joined_records() const { return false; }
  virtual void gap(std::size_t /*stream*/, const streams::Gap& /*gap*/) {}
  virtual void checkpoint(std::size_t /*stream*/, const streams::Checkpoint& /*checkpoint*/) {}
  virtual void end(std::size_t /*stream*/, const streams::Ending& /*ending*/) {}
};

/// Sets a consumer's state for a stream that is being added.
template <class Container, class State>
void put(Container& by_stream, std::size_t stream, State&& state) {
  if (stream == by_stream.size()) {
    by_stream.push_back(std::forward<State>(state));
  } else {
    by_stream[stream] = std::forward<State>(state);
  }
}

}  // namespace perdix::client
