#pragma once

#include <nats/nats.h>

#include <string>

namespace perdix::bridge {

/// A user's JWT and seed, from a .creds file. libnats's own reader refuses one with CRLF.
class Credentials {
 public:
  /// Throws an Error that names the file and what it lacks.
  explicit Credentials(const std::string& path);

  /// It must last until the connection has been made.
  natsStatus lend_to(natsOptions* options);

 private:
  std::string jwt_;
  std::string seed_;
};

}  // namespace perdix::bridge
