#include "bridge/server_stream.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>

namespace perdix::bridge {
namespace {

constexpr std::size_t kShortestMessage = 256;
constexpr int kMaxReplicas = 3;
// A cluster that is starting has a leader before all its servers have joined, and the number of replicas lasts. It
// gets longer if it knows of a server that is missing.
constexpr std::chrono::seconds kTimeToJoin{3};
constexpr std::chrono::seconds kTimeToComeBack{10};
constexpr std::chrono::milliseconds kTimeBetweenTries{250};

ServerStream parse_stream(const NatsLink& link, const nlohmann::json& info) {
  // A replica that has no leader answers too, with a state that may be old.
  if (info.contains("cluster") && !info.at("cluster").contains("leader"))
    link.fail<Refusal>("use JetStream", kNoLeader);
  const nlohmann::json& state = info.at("state");
  const nlohmann::json& config = info.at("config");
  const auto last = state.at("last_seq").get<u64>();
  ServerStream stream{.first = state.at("messages") != 0 ? state.at("first_seq").get<u64>() : last + 1,
                      .last = last,
                      .created = parse_time(info.at("created")),
                      .longest_message = link.max_payload()};
  if (const auto bytes = config.value("max_bytes", std::int64_t{}); bytes > 0) stream.max_bytes = bytes;
  if (const auto bytes = config.value("max_msg_size", std::int64_t{}); bytes > 0) {
    stream.longest_message = std::min<std::size_t>(stream.longest_message, bytes);
  }
  if (stream.longest_message < kShortestMessage) {
    throw Error(link.server() + " takes no message of more than " + streams::counted(stream.longest_message, "byte") +
                "; raise its max_payload, or the stream's max_msg_size, to 256 or more");
  }
  return stream;
}

bool lacks_servers(const ApiReply& answer) {
  return answer.code == JSClusterNoPeersErr || answer.code == JSInsufficientResourcesErr;
}

bool mentions(const ApiReply& answer, const char* text) { return answer.error.find(text) != std::string::npos; }

void create_stream(NatsLink& link) {
  const os::Clock::time_point start = os::Clock::now();
  nlohmann::json config{{"name", link.name()},
                        {"subjects", nlohmann::json::array({link.subject("*")})},
                        {"max_bytes", link.options().retain},
                        {"storage", "file"}};
  ApiReply answer;
  std::string why_fewer;
  int replicas = kMaxReplicas;
  for (;;) {
    config["num_replicas"] = replicas;
    answer = link.request("$JS.API.STREAM.CREATE." + link.name(), "create the stream", [&config] { return config; });
    const std::chrono::seconds grace = mentions(answer, "offline") ? kTimeToComeBack : kTimeToJoin;
    if (lacks_servers(answer) && os::Clock::now() - start < grace) {
      link.retry_loop().wait(-1, kTimeBetweenTries);
    } else if (replicas > 1 && answer.code == JSStreamReplicasNotSupportedErr) {
      replicas = 1;
    } else if (replicas > 1 && (lacks_servers(answer) || answer.code == JSNoLimitsErr)) {
      why_fewer = answer.error;
      --replicas;
    } else {
      break;
    }
  }
  if (answer.code == JSStreamNameExistErr) return;  // Another host came first.
  const std::string refusal = "cannot create the stream " + link.name() + " on " + link.server() + ": " + answer.error;
  if (answer.code == JSStorageResourcesExceededErr || answer.code == JSStreamMaxStreamBytesExceededErr ||
      (lacks_servers(answer) && mentions(answer, "storage"))) {
    throw Error(refusal + "; ask for less with --nats-retain");
  }
  if (answer.code == JSStreamSubjectOverlapErr || answer.code == JSMaximumStreamsLimitErr) throw Error(refusal);
  link.require(answer, "create the stream");
  if (why_fewer.empty()) return;
  say("created the stream " + link.name() + " with " + streams::counted(replicas, "replica") +
      ", since the cluster takes no more (" + why_fewer + "); it takes three to outlast the loss of a server");
}

}  // namespace

std::int64_t parse_time(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return 0;
  std::int64_t scale = 1'000'000'000;
  std::int64_t time = std::clamp<std::int64_t>(timegm(&fields), 0, INT64_MAX / scale - 1) * scale;
  if (*rest == '.') {
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) time += (*rest - '0') * (scale /= 10);
  }
  return time;
}

ServerStream find_or_create_stream(NatsLink& link) {
  const auto ask = [&link] { return link.request("$JS.API.STREAM.INFO." + link.name(), "find the stream"); };
  ApiReply answer = ask();
  if (answer.code == JSStreamNotFoundErr) {
    create_stream(link);
    answer = ask();
  }
  if (answer.code == JSNotEnabledErr || answer.code == JSNotEnabledForAccountErr) {
    link.fail<Refusal>("use JetStream", "it is not enabled there; start nats-server with -js");
  }
  link.require(answer, "find the stream");
  try {
    return parse_stream(link, answer.body);
  } catch (const nlohmann::json::exception&) {
    link.fail<Refusal>("find the stream", "the answer is not JetStream's");
  }
}

}  // namespace perdix::bridge
