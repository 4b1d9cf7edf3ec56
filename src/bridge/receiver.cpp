#include "bridge/receiver.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string_view>
#include <utility>

namespace perdix::bridge {
namespace {

constexpr std::chrono::nanoseconds kHeartbeat = std::chrono::seconds(2);
constexpr std::chrono::nanoseconds kOrphanTime = std::chrono::seconds(30);
constexpr std::chrono::seconds kKeepAliveInterval{5};
// A server wants one with heartbeats. It is long, since a busy one can drop an expired request without a word.
constexpr std::chrono::nanoseconds kRequestLifetime = std::chrono::hours(24);
constexpr u64 kMaxBatch = 1'000'000;
constexpr std::size_t kMinRequestBytes = kMaxPartBytes + 1024;  // The server counts a message's subjects too.
constexpr const char* kReading = "read the stream";
constexpr const char* kRequestVerb = "MSG.NEXT";

std::string_view header_of(const NatsMessage& message, const char* key) {
  const char* value = nullptr;
  return natsMsgHeader_Get(message.get(), key, &value) == NATS_OK ? value : "";
}

std::string_view reply_of(const NatsMessage& message) {
  const char* reply = natsMsg_GetReply(message.get());
  return reply != nullptr ? reply : "";
}

using MetaData = Owned<jsMsgMetaData, jsMsgMetaData_Destroy>;

MetaData meta_data_of(const NatsLink& link, const NatsMessage& message) {
  jsMsgMetaData* data = nullptr;
  const natsStatus status = natsMsg_GetMetaData(&data, message.get());
  if (status != NATS_OK) link.fail(kReading, reason_for(status));
  return MetaData(data);
}

parcels::Mark mark_of(const MetaData& data) { return {data->Sequence.Stream, static_cast<u64>(data->Timestamp)}; }

/// What a consumer's description says, or 0.
u64 count_at(const ApiReply& answer, const char* path) {
  const nlohmann::json::json_pointer place(path);
  return answer.body.contains(place) && answer.body.at(place).is_number_unsigned() ? answer.body.at(place).get<u64>()
                                                                                   : 0;
}

bool has_only_given(const ApiReply& consumer, u64 messages) {
  return count_at(consumer, "/num_pending") == 0 && count_at(consumer, "/delivered/consumer_seq") == messages;
}

}  // namespace

Receiver::Consumer::Consumer(NatsLink& link, Flow flow, u64 start, nlohmann::json config) : link_(link) {
  config.update({{"deliver_policy", "by_start_sequence"},
                 {"opt_start_seq", start},
                 {"filter_subject", link.subject("*")},
                 {"inactive_threshold", kOrphanTime.count()},
                 {"num_replicas", 1},
                 {"mem_storage", true}});
  // A repeated request may make a second consumer, which must not deliver here.
  const ApiReply answer = link.request("$JS.API.CONSUMER.CREATE." + link.name(), kReading, [&] {
    if (flow == Flow::pushed) config["deliver_subject"] = link.new_prefix() + "0";
    return nlohmann::json{{"stream_name", link.name()}, {"config", config}};
  });
  link.require(answer, kReading);
  try {
    answer.body.at("name").get_to(name_);
    created_ = parse_time(answer.body.at("created"));
    inbox_ = flow == Flow::pushed ? link.subscribe(answer.body.at("config").at("deliver_subject")) : link.subscribe();
  } catch (const nlohmann::json::exception&) {
    link.fail<Refusal>(kReading, "the answer is not JetStream's");
  }
  delete_subject_ = subject("DELETE");
  began_empty_ = has_only_given(answer, 0);
  const u64 limit = count_at(answer, "/config/max_batch");
  max_batch_ = limit != 0 ? limit : kMaxBatch;
}

Receiver::Consumer::~Consumer() { link_.request_best_effort(delete_subject_); }

std::string Receiver::Consumer::subject(const std::string& verb) const {
  return "$JS.API.CONSUMER." + verb + "." + link_.name() + "." + name_;
}

Receiver::Receiver(const Options& options, RetryLoop& retry_loop, u64 sequence, Flow flow)
    : flow_(flow),
      link_(options, retry_loop),
      stream_(find_or_create_stream(link_)),
      window_(kMinRequestBytes, link_.round_trip()) {
  sequence = std::min(sequence, stream_.last);
  if (sequence != 0 && sequence >= stream_.first) peeked_ = peek(sequence);
  // A message that the server gave again would come out of turn. The puller's own cursor says what it has stored.
  nlohmann::json config{{"ack_policy", "none"}};
  if (flow == Flow::pushed) config.update({{"flow_control", true}, {"idle_heartbeat", kHeartbeat.count()}});
  received_before_ = link_.received_bytes();
  consumer_.emplace(link_, flow, sequence + 1, std::move(config));
  if (flow == Flow::requested) ask(consumer_->max_batch(), window_.bytes());
}

bool Receiver::forbids_requests(const Forbidden& error) { return std::strstr(error.what(), kRequestVerb) != nullptr; }

/// With its payload, a link that breaks often might never get past this message.
std::optional<Receiver::Delivery> Receiver::peek(u64 sequence) {
  const Consumer consumer(link_, Flow::pushed, sequence,
                          {{"headers_only", true}, {"ack_policy", "explicit"}, {"max_ack_pending", 1}});
  if (consumer.began_empty()) return std::nullopt;
  NatsMessage message;
  while (!(message = link_.next(consumer.inbox(), kHeartbeat, kReading))) link_.retry_loop().check();
  const parcels::Mark mark = mark_of(meta_data_of(link_, message));
  if (mark.sequence != sequence) return std::nullopt;
  return Delivery{std::move(message), mark};
}

void Receiver::ask(u64 max_messages, std::size_t max_bytes) {
  heard_of_at_ = os::Clock::now();
  request_ = {
      .number = request_.number + 1, .max_messages = max_messages, .max_bytes = max_bytes, .sent_at = heard_of_at_};
  const nlohmann::json body{{"batch", max_messages},
                            {"max_bytes", max_bytes},
                            {"expires", kRequestLifetime.count()},
                            {"idle_heartbeat", kHeartbeat.count()}};
  link_.publish(consumer_->subject(kRequestVerb), consumer_->inbox().subject(request_.number), body.dump());
}

void Receiver::finish_request() {
  window_.note_round(request_.bytes, os::Clock::now() - request_.sent_at);
  ask(consumer_->max_batch(), window_.bytes());
}

/// While a long message crawls along, the server would take the consumer for an orphan, and the client for gone, since
/// its pings wait behind that message. This request fits no message, and nobody listens for its answer.
void Receiver::keep_alive() {
  if (flow_ != Flow::requested || os::Clock::now() - heard_of_at_ < kKeepAliveInterval) return;
  heard_of_at_ = os::Clock::now();
  link_.publish(consumer_->subject(kRequestVerb), consumer_->inbox().subject(0) + ".unheard",
                R"({"batch":1,"max_bytes":1,"no_wait":true})");
}

std::optional<Receiver::Delivery> Receiver::next(os::Clock::duration timeout) {
  is_idle_ = false;
  if (peeked_) return std::exchange(peeked_, std::nullopt);
  keep_alive();
  NatsMessage message = link_.next(consumer_->inbox(), timeout, "go on");
  if (!message) return std::nullopt;
  const std::optional<u64> number = consumer_->inbox().number_of(message);
  if (!number) return take_message(std::move(message));  // It has the subject that it was published on.
  if (*number == request_.number) take_status(message);
  return std::nullopt;
}

Receiver::Delivery Receiver::take_message(NatsMessage message) {
  const MetaData data = meta_data_of(link_, message);
  if (data->Sequence.Consumer != ++delivered_) link_.fail(kReading, "a message was lost on its way");
  if (flow_ == Flow::requested) {
    // As the server counts, which says nothing when a request is used up exactly.
    request_.bytes +=
        std::strlen(natsMsg_GetSubject(message.get())) + reply_of(message).size() + payload_of(message).size();
    if (++request_.messages == request_.max_messages || request_.bytes == request_.max_bytes) finish_request();
  }
  return {std::move(message), mark_of(data)};
}

void Receiver::take_status(const NatsMessage& message) {
  const std::string_view status = header_of(message, "Status");
  const std::string_view description = header_of(message, "Description");
  if (status == "100") return take_heartbeat(message);
  const bool is_full = description == "Message Size Exceeds MaxBytes";
  if (!is_full && status != "408") link_.fail(kReading, "the server says '" + std::string(description) + "'");
  if (is_full && request_.messages == 0) return ask(1, 0);  // A message that is longer than the window comes alone.
  finish_request();
}

/// With Flow::pushed, the server waits for an answer to some.
void Receiver::take_heartbeat(const NatsMessage& message) {
  for (const std::string_view subject : {reply_of(message), header_of(message, "Nats-Consumer-Stalled")}) {
    if (!subject.empty()) return link_.publish(std::string(subject), {}, {});
  }
  const std::string_view last = header_of(message, "Nats-Last-Consumer");
  if (!last.empty() && last != std::to_string(delivered_)) link_.fail(kReading, "a message was lost on its way");
  received_before_ = link_.received_bytes();
  is_idle_ = true;
}

bool Receiver::is_amid_first_message() const {
  constexpr u64 kMaxOtherBytes = 2048;  // The consumer's description, a status and pings.
  return delivered_ == 0 && link_.received_bytes() > received_before_ + kMaxOtherBytes;
}

bool Receiver::has_had_all() {
  if (!is_idle_) return false;
  const ApiReply answer = link_.request(consumer_->subject("INFO"), kReading);
  link_.require(answer, kReading);
  return has_only_given(answer, delivered_);
}

}  // namespace perdix::bridge
