#pragma once

#include <optional>
#include <string>

#include "bridge/retry_loop.hpp"
#include "protocol/dial.hpp"

namespace perdix::bridge {

/// Hands parcels to this host's daemon, and to the next if that one dies. It takes one batch at a time, since a later
/// one that overtook a failed one would leave a gap.
class ImportQueue {
 public:
  /// Throws if no daemon can be started, or it cannot import.
  explicit ImportQueue(RetryLoop& retry_loop);

  /// The last batch must have been finished. It takes the bytes, and leaves `parcels` empty.
  void begin(std::string& parcels);
  /// Returns once the batch is in history, if there is one. It outlasts failure with the daemon and its disk.
  void finish();

 private:
  void connect();
  void send();
  std::string await_answer();

  RetryLoop& retry_loop_;
  protocol::Instance instance_ = protocol::Instance::from_environment();
  std::optional<protocol::Channel> daemon_;
  std::string batch_;
  bool is_sent_ = false;
};

}  // namespace perdix::bridge
