#include "bridge/credentials.hpp"

#include <cstring>
#include <perdix/error.hpp>
#include <sstream>

#include "flags/config.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {

Credentials::Credentials(const std::string& path) {
  constexpr std::size_t kSeedLength = 58;
  std::istringstream text(flags::read_config(path));
  for (std::string word; text >> word;) {
    if (word.starts_with("eyJ")) jwt_ = word;
    if (word.starts_with("SU") && word.size() == kSeedLength) seed_ = word;
  }
  if (jwt_.empty() || seed_.empty()) {
    throw Error("--nats-creds: " + streams::quoted(path) + " has no user's " + (jwt_.empty() ? "JWT" : "seed"));
  }
}

natsStatus Credentials::lend_to(natsOptions* options) {
  const auto give_jwt = [](char** jwt, char** /*error*/, void* self) {
    *jwt = strdup(static_cast<const Credentials*>(self)->jwt_.c_str());
    return *jwt != nullptr ? NATS_OK : NATS_NO_MEMORY;
  };
  const auto sign = [](char** /*error*/, unsigned char** signature, int* size, const char* nonce, void* self) {
    return nats_Sign(static_cast<const Credentials*>(self)->seed_.c_str(), nonce, signature, size);
  };
  return natsOptions_SetUserCredentialsCallbacks(options, give_jwt, this, sign, this);
}

}  // namespace perdix::bridge
