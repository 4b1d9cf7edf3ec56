#include "bridge/credentials.hpp"

#include <cstdlib>
#include <cstring>
#include <perdix/error.hpp>
#include <sstream>
#include <utility>

#include "flags/config.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {

Credentials::Credentials(const std::string& path) {
  constexpr std::size_t kSeedLength = 58;
  std::istringstream text(flags::read_text_file(path));
  for (std::string word; text >> word;) {
    if (word.starts_with("eyJ")) jwt_ = word;
    if (word.starts_with("SU") && word.size() == kSeedLength) seed_ = word;
  }
  if (jwt_.empty() || seed_.empty()) {
    throw Error("--nats-creds: " + streams::quoted(path) + " has no user's " + (jwt_.empty() ? "JWT" : "seed"));
  }
}

natsStatus Credentials::connect(natsConnection** made, natsOptions* options) {
  constexpr int kMaxNonces = 8;
  const auto give_jwt = [](char** jwt, char** /*error*/, void* self) {
    *jwt = strdup(static_cast<const Credentials*>(self)->jwt_.c_str());
    return *jwt != nullptr ? NATS_OK : NATS_NO_MEMORY;
  };
  const auto give_signature = [](char** /*error*/, unsigned char** signature, int* size, const char* nonce,
                                 void* self) { return static_cast<Credentials*>(self)->sign(nonce, signature, size); };
  natsStatus status = natsOptions_SetUserCredentialsCallbacks(options, give_jwt, this, give_signature, this);
  if (status != NATS_OK) return status;
  for (int nonces = 0; nonces < kMaxNonces; ++nonces) {
    wants_another_nonce_ = false;
    status = natsConnection_Connect(made, options);
    if (status == NATS_OK || !wants_another_nonce_) break;
  }
  return status;
}

natsStatus Credentials::sign(const char* nonce, unsigned char** signature, int* size) {
  *signature = nullptr;
  *size = 0;
  if (nonce == nullptr || *nonce == '\0') return NATS_OK;  // A server that knows no users by their keys.
  const natsStatus status = nats_Sign(seed_.c_str(), nonce, signature, size);
  if (status != NATS_OK || **signature != 0) return status;
  // One signature in 256 starts with a zero byte. libnats 3.4 takes that for an empty string and sends none, so the
  // server would refuse a good user. Signing again gives the same bytes: only a new connection brings a new nonce.
  std::free(std::exchange(*signature, nullptr));
  wants_another_nonce_ = true;
  return NATS_ERR;
}

}  // namespace perdix::bridge
