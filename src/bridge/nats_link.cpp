#include "bridge/nats_link.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <utility>

namespace perdix::bridge {
namespace {

constexpr std::chrono::milliseconds kLongestSlice{200};
// More than a server's pings come to, which go on while JetStream is stuck.
constexpr u64 kMinMovement = 512;
constexpr std::chrono::milliseconds kTimeUntilPing{1000};
constexpr std::chrono::milliseconds kPingTime{1000};
constexpr u64 kMaxTries = 4;             // Of a request.
constexpr int kRoundTripsToRecover = 4;  // TCP itself pauses for a few after a lost packet.
constexpr int kNoLimit = -1;

std::string url_of(natsConnection* connection, const Options& options) {
  std::array<char, 512> url{};
  natsConnection_GetConnectedUrl(connection, url.data(), url.size());
  return url[0] != '\0' ? url.data() : options.urls.front();
}

}  // namespace

std::string_view payload_of(const NatsMessage& message) {
  return {natsMsg_GetData(message.get()), static_cast<std::size_t>(natsMsg_GetDataLength(message.get()))};
}

std::optional<u64> Inbox::number_of(const NatsMessage& message) const {
  const std::string_view text = natsMsg_GetSubject(message.get());
  u64 number = 0;
  if (!text.starts_with(prefix)) return std::nullopt;
  if (std::from_chars(text.begin() + prefix.size(), text.end(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

NatsLink::NatsLink(const Options& options, RetryLoop& retry_loop)
    : options_(options),
      retry_loop_(retry_loop),
      connection_(connect(options, retry_loop)),
      socket_(connection_.get()),
      server_(url_of(connection_.get(), options)),
      max_payload_(natsConnection_GetMaxPayload(connection_.get())),
      answers_(subscribe()) {}

std::string NatsLink::new_prefix() const {
  natsInbox* name = nullptr;
  check(natsInbox_Create(&name), "subscribe");
  const Owned<natsInbox, natsInbox_Destroy> owned(name);
  return std::string(name) + ".";
}

Inbox NatsLink::subscribe(const std::string& subject) const {
  Inbox inbox{.prefix = subject.substr(0, subject.rfind('.') + 1)};
  natsSubscription* made = nullptr;
  check(natsConnection_SubscribeSync(&made, connection_.get(), subject.c_str()), "subscribe");
  inbox.subscription.reset(made);
  // Its user bounds what waits here.
  check(natsSubscription_SetPendingLimits(made, kNoLimit, kNoLimit), "subscribe");
  return inbox;
}

void NatsLink::publish(const std::string& subject, const std::string& reply, std::string_view payload) const {
  const void* data = payload.data();
  const auto size = static_cast<int>(payload.size());
  check(reply.empty() ? natsConnection_Publish(connection_.get(), subject.c_str(), data, size)
                      : natsConnection_PublishRequest(connection_.get(), subject.c_str(), reply.c_str(), data, size),
        "publish");
}

void NatsLink::request_best_effort(const std::string& subject) const noexcept {
  natsMsg* answer = nullptr;
  natsConnection_RequestString(&answer, connection_.get(), subject.c_str(), "", kLongestSlice.count());
  natsMsg_Destroy(answer);
}

NatsMessage NatsLink::next(const Inbox& inbox, os::Clock::duration timeout, std::string_view doing) {
  const auto slice = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(timeout), {}, kLongestSlice);
  natsMsg* message = nullptr;
  const natsStatus status = natsSubscription_NextMsg(&message, inbox.subscription.get(), slice.count());
  if (status == NATS_TIMEOUT) {
    check_permissions();
    if (slice != slice.zero()) note_waiting(slice, doing);
    return nullptr;
  }
  // Nothing has ever answered on this link.
  if (status == NATS_NO_RESPONDERS && round_trip_ == os::Clock::duration::max()) {
    fail<Refusal>("use JetStream", "it is not enabled there; start nats-server with -js");
  }
  check(status, doing);
  retry_loop_.silence_limit().note_pause(wait_.value_or(Wait{}).pause, os::Clock::now());
  wait_.reset();
  return NatsMessage(message);
}

void NatsLink::note_waiting(os::Clock::duration time, std::string_view doing) {
  const TcpSocket::Reading now = socket_.read();
  if (!wait_) wait_ = Wait{now};
  SilenceLimit& limit = retry_loop_.silence_limit();
  // A puller goes on sending requests, which the kernel of a server that hangs would acknowledge.
  const u64 sent = options_.is_push ? now.sent - wait_->moved.sent : 0;
  if (std::max(now.received - wait_->moved.received, sent) >= kMinMovement) {
    limit.note_pause(std::exchange(wait_->pause, {}), os::Clock::now());
    wait_->moved = now;
    return;
  }
  wait_->pause += time;
  if (wait_->pause < limit.get() + kRoundTripsToRecover * now.round_trip) return;
  limit.note_silence(os::Clock::now());
  fail(doing, "it has fallen silent");
}

ApiReply NatsLink::request(const std::string& subject, std::string_view doing,
                           const std::function<nlohmann::json()>& body) {
  const u64 earlier = requests_;
  while (requests_ - earlier < kMaxTries) {
    const os::Clock::time_point start = os::Clock::now();
    publish(subject, answers_.subject(++requests_), body ? body().dump() : "");
    for (bool has_pinged = false, has_pong = false;; retry_loop_.check()) {
      const NatsMessage message = next(answers_, has_pong ? os::Clock::duration() : kLongestSlice, doing);
      if (message && answers_.number_of(message) > earlier) {
        retry_loop_.note_contact();
        round_trip_ = std::min(round_trip_, os::Clock::now() - start);
        return parse_answer(message, doing);
      }
      if (message) continue;
      if (has_pong) break;
      if (os::Clock::now() - start < kTimeUntilPing || std::exchange(has_pinged, true)) continue;
      has_pong = natsConnection_FlushTimeout(connection_.get(), kPingTime.count()) == NATS_OK;
    }
    wait_.reset();
  }
  retry_loop_.note_contact();
  fail<Refusal>("use JetStream", kNoLeader);
}

ApiReply NatsLink::parse_answer(const NatsMessage& message, std::string_view doing) const {
  try {
    nlohmann::json body = nlohmann::json::parse(payload_of(message));
    if (!body.is_object()) fail<Refusal>(doing, "the answer is not JetStream's");
    if (!body.contains("error")) return {.body = std::move(body)};
    const nlohmann::json& error = body.at("error");
    return {error.value("err_code", int{JSStreamGeneralError}), error.at("description").get<std::string>()};
  } catch (const nlohmann::json::exception&) {
    fail<Refusal>(doing, "the answer is not JetStream's");
  }
}

void NatsLink::require(const ApiReply& answer, std::string_view doing) const {
  if (answer.code == JSClusterNotAvailErr) fail<Refusal>("use JetStream", kNoLeader);
  if (answer.code != 0) fail<Refusal>(doing, answer.error);
}

/// A server drops what it does not permit, and says so apart from any answer.
void NatsLink::check_permissions() const {
  const char* said = nullptr;
  if (natsConnection_GetLastError(connection_.get(), &said) != NATS_NOT_PERMITTED || said == nullptr) return;
  throw Forbidden(server_ + " refuses this user: " + said);
}

void NatsLink::check(natsStatus status, std::string_view doing) const {
  if (status == NATS_OK) return;
  const std::string reason = reason_for(status);
  check_permissions();
  // A write can fail before libnats's reader has seen the end.
  if (natsConnection_IsClosed(connection_.get()) || status == NATS_IO_ERROR) {
    fail<Disconnect>("go on", "the connection is lost");
  }
  if (status == NATS_NO_RESPONDERS) fail<Refusal>(doing, reason);
  fail(doing, reason);
}

}  // namespace perdix::bridge
