#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "parcels/parts.hpp"

namespace perdix::parcels {

/// How many ended streams a roll call names.
constexpr std::size_t kMaxRecalled = 100;

/// Makes parcels of what a follower of this host's history is told. It does no I/O.
class Packer {
 public:
  struct Reached {
    streams::Position position;
    bool has_ended = false;
  };

  struct Packed {
    std::string bytes = std::string(sizeof(PartHeader), '\0');  // As `cut` wants them.
    u64 roll_call = 0;
    std::map<streams::Key, Reached> reached;  // What a cursor may pass once the server has this.
  };

  /// `pusher` tells it from others on the host.
  Packer(std::string host, std::string pusher) : host_(std::move(host)), pusher_(std::move(pusher)) {}

  /// Only a parcel of a single event is then longer than this, with its header.
  void aim_at(std::size_t bytes) { aim_ = bytes; }

  /// Its events will go on from there.
  void add(const streams::Info& stream, streams::Position from);
  /// For roll calls: a stream that was pushed to its end earlier.
  void add_ended(const streams::Info& stream, streams::Position end);
  /// Passes over those of streams that it does not have.
  void add(const streams::Event& event);
  /// Ends a stream that has left history, with a gap for all that a puller lacks of it.
  void lose(streams::Key key, const streams::Gap& gap, u64 time);
  /// Says how far each live stream has got, and how the latest have ended. A puller that has missed their last parcels
  /// has no other way to know. False if there are no streams.
  bool call_roll(u64 time);

  bool is_empty() const { return closed_.empty() && open_.reached.empty(); }
  /// Whether a parcel can take no more.
  bool is_full() const { return !closed_.empty(); }
  /// The oldest. There must be one.
  Packed take();

 private:
  struct Stream {
    streams::Key key;
    std::string preface;
    streams::Position position;
    std::optional<streams::Gap> pending;  // One that has no chunk of its own, so far.
    streams::Ending ending;
  };

  Stream stream_for(const streams::Info& info, streams::Position position) const;
  void put(const Stream& stream, const streams::Event* event);
  void put_next(Stream& stream, streams::Position next, u64 time, decltype(streams::Event::what) what);
  void end(Stream& stream, const streams::Ending& ending, u64 time);
  void recall(Stream stream);
  void close();

  std::string host_;
  std::string pusher_;
  std::size_t aim_ = std::size_t{1} << 20;
  std::map<streams::Key, Stream> live_;
  std::deque<Stream> ended_;
  Packed open_;
  std::deque<Packed> closed_;
};

}  // namespace perdix::parcels
