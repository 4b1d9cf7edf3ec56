#include "bridge/identity.hpp"

#include <nats/nats.h>

#include <cstdlib>
#include <perdix/error.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

constexpr std::size_t kKeyBytes = 32;

/// With no padding.
std::string in_digits(std::string_view bytes, std::string_view digits, std::size_t bits) {
  std::string text;
  for (std::size_t start = 0; start < 8 * bytes.size(); start += bits) {
    unsigned value = 0;
    for (std::size_t bit = start; bit < start + bits; ++bit) {
      value = value << 1 | (bit / 8 < bytes.size() ? bytes[bit / 8] >> (7 - bit % 8) & 1 : 0);
    }
    text += digits[value];
  }
  return text;
}

std::string base64(std::string_view bytes) {
  return in_digits(bytes, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", 6);
}

/// Base 32 of the bytes and their CRC-16.
std::string nkey(std::string bytes) {
  unsigned crc = 0;
  for (const unsigned char byte : bytes) {
    crc ^= byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
  }
  bytes += {static_cast<char>(crc), static_cast<char>(crc >> 8)};
  return in_digits(bytes, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 5);
}

}  // namespace

Identity::Identity(Kind kind) {
  const TemporaryFolder folder;
  const std::string secret = folder.path() / "key";
  Process({"openssl", "genpkey", "-algorithm", "ed25519", "-outform", "DER", "-out", secret}).finish();
  const std::string open =
      Process({"openssl", "pkey", "-inform", "DER", "-in", secret, "-pubout", "-outform", "DER"}).finish().out;
  const auto key_in = [](const std::string& der) { return der.substr(der.size() - kKeyBytes); };
  constexpr int kSeed = 18;
  key_ = nkey(static_cast<char>(kind << 3) + key_in(open));
  // Always a user's, since libnats will not sign with an operator's.
  seed_ = nkey(std::string{static_cast<char>(kSeed << 3 | kUser >> 2), '\0'} + key_in(os::read_file(secret)));
}

std::string Identity::sign(const std::string& text) const {
  nats_Open(-1);  // Signing alone does not set up its tables.
  unsigned char* signature = nullptr;
  int size = 0;
  if (nats_Sign(seed_.c_str(), text.c_str(), &signature, &size) != NATS_OK) {
    throw Error(std::string("cannot sign: ") + nats_GetLastError(nullptr));
  }
  const std::string bytes(signature, signature + size);
  std::free(signature);
  return base64(bytes);
}

std::string Identity::vouch_for(const Identity& subject, const std::string& claims) const {
  const std::string body = base64(R"({"typ":"JWT","alg":"ed25519-nkey"})") + "." +
                           base64(R"({"iat":1,"iss":")" + key_ + R"(","sub":")" + subject.key_ +
                                  R"(","nats":{"version":2,)" + claims + "}}");
  return body + "." + sign(body);
}

std::string Identity::creds(const std::string& jwt) const {
  return "-----BEGIN NATS USER JWT-----\n" + jwt + "\n------END NATS USER JWT------\n\n" +
         "-----BEGIN USER NKEY SEED-----\n" + seed_ + "\n------END USER NKEY SEED------\n";
}

}  // namespace perdix::test
