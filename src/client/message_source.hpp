#pragma once

#include <optional>

#include "os/fd.hpp"
#include "protocol/messages.hpp"

namespace perdix::client {

/// Where a Reader gets the answer to its Read.
class MessageSource {
 public:
  MessageSource() = default;
  MessageSource(const MessageSource&) = delete;
  MessageSource& operator=(const MessageSource&) = delete;
  virtual ~MessageSource() = default;

  /// These are as the Reader's.
  virtual std::optional<protocol::Message> poll() = 0;
  virtual int fd() const { return -1; }
  virtual os::Timeout timeout() const { return std::nullopt; }
};

}  // namespace perdix::client
