#pragma once

#include <nats/nats.h>

#include <string>

namespace perdix::bridge {

/// A user's JWT and seed, from a .creds file. libnats's own reader refuses one with CRLF.
class Credentials {
 public:
  /// Throws an Error that names the file and what it lacks.
  explicit Credentials(const std::string& path);

  /// natsConnection_Connect, as this user.
  natsStatus connect(natsConnection** made, natsOptions* options);

 private:
  natsStatus sign(const char* nonce, unsigned char** signature, int* size);

  std::string jwt_;
  std::string seed_;
  bool wants_another_nonce_ = false;
};

}  // namespace perdix::bridge
