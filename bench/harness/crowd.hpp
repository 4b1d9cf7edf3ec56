// Many producers, streams and clients at once.
#pragma once

#include <deque>
#include <map>
#include <string_view>

#include "bench/harness/checker.hpp"
#include "bench/harness/child.hpp"
#include "protocol/channel.hpp"

namespace perdix::bench {

constexpr std::string_view kCrowdArgument = "--in-crowd";

/// Each producer is a process with 20 streams. Each client follows 50 streams by a pattern, and from 1,000
/// streams up those are all of different producers. So what one of them has to do does not depend on the size.
class Crowd {
 public:
  static constexpr u32 kStreamsPerProducer = 20;
  static constexpr u32 kStreamsPerClient = 50;
  static constexpr std::size_t kProducerRing = std::size_t{64} << 10;
  // Records in each stream: few, or about four ringfuls for each producer.
  static constexpr u32 kTrickle = 4;
  static constexpr u32 kBurst = 100;

  /// Connects the clients, starts the producers, and returns once each client has heard of all its streams.
  Crowd(const os::Path& program, u32 streams);

  /// Has all the producers write this many records to each stream, and returns when the clients have checked them.
  void play_round(u32 records);
  /// Has the producers close, and returns when the clients have seen every stream end.
  void disperse();

 private:
  struct Client {
    protocol::Channel daemon;
    u32 number;
    std::map<streams::Key, u32> streams;
  };

  template <class Condition>
  void serve_until(const char* awaited, Condition holds);
  void take(Client& client, const protocol::Message& message);
  /// With no records, they close.
  void cue_producers(u32 records) const;

  u32 streams_;
  Checker checker_;
  os::Fd epoll_;
  std::deque<Client> clients_;
  std::deque<Child> producers_;
  u32 begun_ = 0;
  u32 opened_ = 0;
  u32 ended_ = 0;
  u32 written_ = 0;  // To each stream.
};

/// The `main` of a crowd's producer.
int run_crowd_producer(const char* number, const char* streams);

}  // namespace perdix::bench
