// perdix-bench-publisher URL FILE: the bridge's baseline. It is a program of its own, since it needs libnats.
//
// FILE has a line "SUBJECT SIZE" before each message. All are published without waiting for one another, and it prints
// the seconds until JetStream has confirmed the last.
#include <nats/nats.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <vector>

#include "bench/harness/waiting.hpp"

namespace perdix::bench {
namespace {

// A server's default limit on what waits for one connection is 64 MiB.
constexpr std::int64_t kMaxPendingBytes = 32 << 20;
constexpr std::int64_t kMaxPendingMessages = 4096;

struct Publication {
  std::string subject;
  std::string payload;
};

void require(natsStatus status) {
  if (status != NATS_OK) throw Error(natsStatus_GetText(status));
}

std::vector<Publication> read_publications(const char* path) {
  std::vector<Publication> all;
  std::ifstream file(path, std::ios::binary);
  std::string subject;
  for (std::streamsize size = 0; file >> subject >> size && file.ignore();) {
    all.push_back({subject, std::string(size, '\0')});
    file.read(all.back().payload.data(), size);
  }
  if (all.empty()) throw Error("there is nothing to publish");
  return all;
}

Seconds publish(const char* url, const std::vector<Publication>& all) {
  static std::atomic<bool> was_refused;
  natsConnection* connection = nullptr;
  require(natsConnection_ConnectTo(&connection, url));
  jsOptions options;
  jsOptions_Init(&options);
  options.PublishAsync.MaxPending = std::min(kMaxPendingMessages, kMaxPendingBytes / std::ssize(all.front().payload));
  options.PublishAsync.StallWait = std::chrono::milliseconds(kTimeout).count();
  options.PublishAsync.ErrHandler = [](jsCtx*, jsPubAckErr*, void*) { was_refused = true; };
  jsCtx* jetstream = nullptr;
  require(natsConnection_JetStream(&jetstream, connection, &options));
  const Seconds time = time_of([&] {
    for (const auto& [subject, payload] : all) {
      require(js_PublishAsync(jetstream, subject.c_str(), payload.data(), static_cast<int>(payload.size()), nullptr));
    }
    require(js_PublishAsyncComplete(jetstream, nullptr));
  });
  jsCtx_Destroy(jetstream);
  natsConnection_Destroy(connection);
  if (was_refused) throw Error("the server refused a message");
  return time;
}

}  // namespace
}  // namespace perdix::bench

int main(int count, char** arguments) {
  try {
    if (count != 3) throw perdix::Error("this is a part of perdix-bench");
    std::printf("%.9f\n", perdix::bench::publish(arguments[1], perdix::bench::read_publications(arguments[2])).count());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdix-bench-publisher: %s\n", error.what());
    return 1;
  }
}
