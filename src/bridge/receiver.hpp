#pragma once

#include <optional>
#include <string>

#include "bridge/nats_link.hpp"
#include "bridge/pace.hpp"
#include "bridge/server_stream.hpp"

namespace perdix::bridge {

/// The stream's messages, in order. It keeps nothing on the server that outlasts it. Calls throw TransientError.
class Receiver {
 public:
  enum class Flow {
    // It asks for one Window at a time, so the server never has more to write than the link takes in time.
    requested,
    // For a user who may not ask. The server sends megabytes ahead, and so drops a slow link now and then.
    pushed,
  };

  struct Delivery {
    NatsMessage message;
    parcels::Mark mark;
  };

  /// Goes on after this message. If the server has it, or only earlier ones, the latest of those comes first, with no
  /// payload.
  Receiver(const Options& options, RetryLoop& retry_loop, u64 sequence, Flow flow);

  static bool forbids_requests(const Forbidden& error);

  const NatsLink& link() const { return link_; }
  /// As it was at the start.
  const ServerStream& stream() const { return stream_; }
  /// By the server's clock.
  u64 start_time() const { return consumer_->created(); }
  /// Nothing if none comes in time, or soon.
  std::optional<Delivery> next(os::Clock::duration timeout);
  /// Whether the last call of `next` got the server's word that it has nothing to send.
  bool is_idle() const { return is_idle_; }
  /// Whether its first message has begun to come, and is not whole yet.
  bool is_amid_first_message() const;
  /// If it is idle, asks whether the server has more to give.
  bool has_had_all();

 private:
  /// One on the server, which is deleted with this. The server deletes it by itself if that fails.
  class Consumer {
   public:
    Consumer(NatsLink& link, Flow flow, u64 start, nlohmann::json config);
    ~Consumer();

    std::string subject(const std::string& verb) const;
    const Inbox& inbox() const { return inbox_; }
    bool began_empty() const { return began_empty_; }
    u64 created() const { return created_; }
    u64 max_batch() const { return max_batch_; }

   private:
    NatsLink& link_;
    Inbox inbox_;
    std::string name_;
    std::string delete_subject_;
    bool began_empty_ = false;
    u64 created_ = 0;
    u64 max_batch_ = 0;
  };

  struct Request {
    u64 number = 0;
    u64 max_messages = 0;
    std::size_t max_bytes = 0;  // 0 for any.
    u64 messages = 0;
    std::size_t bytes = 0;
    os::Clock::time_point sent_at;
  };

  std::optional<Delivery> peek(u64 sequence);
  void ask(u64 max_messages, std::size_t max_bytes);
  void finish_request();
  void keep_alive();
  void take_status(const NatsMessage& message);
  void take_heartbeat(const NatsMessage& message);
  Delivery take_message(NatsMessage message);

  Flow flow_;
  NatsLink link_;
  ServerStream stream_;
  Window window_;
  std::optional<Delivery> peeked_;
  std::optional<Consumer> consumer_;
  Request request_;
  os::Clock::time_point heard_of_at_;  // When the consumer was last sent anything.
  u64 delivered_ = 0;
  u64 received_before_ = 0;  // Bytes that were not of its first message.
  bool is_idle_ = false;
};

}  // namespace perdix::bridge
