#include "bridge/link.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "bridge/credentials.hpp"
#include "os/files.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

using NatsOptions = Owned<natsOptions, natsOptions_Destroy>;

constexpr int kAnswerMilliseconds = 5000;
constexpr int kWriteMilliseconds = 20'000;
constexpr int kPingMilliseconds = 20'000;
constexpr std::chrono::milliseconds kLongestSlice{200};
constexpr std::size_t kShortestMessage = 256;
constexpr int kClusterReplicas = 3;
constexpr jsErrCode kNoCode = JSStreamGeneralError;  // The type has no value for none, and this one is never acted on.
// All that libnats may say when TLS 1.3 refuses a client, which happens after the client's part of the handshake.
constexpr const char* kHangUp = "Expected 'PONG', got ''";

/// libnats tells only its error handler, on a thread that outlives connections. So this is compared and never followed.
std::atomic<const natsSubscription*> silent_subscription;

void note_error(natsConnection* /*connection*/, natsSubscription* subscription, natsStatus status, void* /*closure*/) {
  if (status == NATS_MISSED_HEARTBEAT) silent_subscription = subscription;
}

/// libnats's words for this thread's last failure, without the place in its source.
std::string reason_for(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* said = nats_GetLastError(&last);
  std::string_view text = said != nullptr && last == status ? said : "";
  if (text.starts_with('(') && text.find("): ") != std::string_view::npos) text.remove_prefix(text.find("): ") + 3);
  if (status == NATS_NO_SERVER) return "no server answers there";
  if (status == NATS_TIMEOUT) return "it does not answer";
  if (status == NATS_NO_RESPONDERS) return "nothing serves the stream just now";
  return text.empty() ? natsStatus_GetText(status) : std::string(text);
}

void require(natsStatus status, const std::string& doing = "set libnats up") {
  if (status != NATS_OK) throw Error("cannot " + doing + ": " + reason_for(status));
}

/// libnats would not say why a file cannot be read.
const char* readable(const std::string& path) {
  os::open_file(path, O_RDONLY);
  return path.c_str();
}

void set_access(natsOptions* to, const Options& options) {
  std::vector<const char*> urls(options.urls.size());
  std::ranges::transform(options.urls, urls.begin(), &std::string::c_str);
  require(natsOptions_SetServers(to, urls.data(), static_cast<int>(urls.size())));
  if (options.user) require(natsOptions_SetUserInfo(to, options.user->c_str(), options.password->c_str()));
  if (options.token) require(natsOptions_SetToken(to, options.token->c_str()));
  if (options.wants_tls || options.ca_file || options.certificate_file) require(natsOptions_SetSecure(to, true));
  if (options.ca_file) {
    require(natsOptions_LoadCATrustedCertificates(to, readable(*options.ca_file)), "use --nats-ca");
  }
  if (options.certificate_file) {
    require(natsOptions_LoadCertificatesChain(to, readable(*options.certificate_file), readable(*options.key_file)),
            "use --nats-cert and --nats-key");
  }
}

NatsOptions nats_options(const Options& options) {
  natsOptions* made = nullptr;
  require(natsOptions_Create(&made));
  NatsOptions owned(made);
  set_access(made, options);
  const std::string name = (options.is_push ? "perdix push " : "perdix pull ");
  require(natsOptions_SetName(made, (name + parcels::subject_token(streams::host_name())).c_str()));
  require(natsOptions_SetAllowReconnect(made, false));
  require(natsOptions_SetSendAsap(made, true));
  require(natsOptions_SetTimeout(made, kAnswerMilliseconds));
  require(natsOptions_SetWriteDeadline(made, kWriteMilliseconds));
  require(natsOptions_SetPingInterval(made, kPingMilliseconds));
  require(natsOptions_SetErrorHandler(made, note_error, nullptr));
  return owned;
}

/// What to do about a failure to connect that waiting will not mend. Null for any other.
const char* remedy_for(natsStatus status, const std::string& reason) {
  const auto says = [&reason](const char* text) { return reason.find(text) != std::string::npos; };
  if (says("Timeout")) return nullptr;
  if (status == NATS_CONNECTION_AUTH_FAILED || says("Authorization") || says("checksum") || says("base32")) {
    return "check the credentials in the URL or in --nats-creds";
  }
  if (says(kHangUp)) return "it hangs up on this client, and may want --nats-cert";
  if (status == NATS_SECURE_CONNECTION_WANTED) return "the server has no TLS";
  if (status == NATS_SSL_ERROR || says("SSL")) return "check the server's name, --nats-ca and --nats-cert";
  return nullptr;
}

}  // namespace

std::string_view payload_of(const NatsMessage& message) {
  return {natsMsg_GetData(message.get()), static_cast<std::size_t>(natsMsg_GetDataLength(message.get()))};
}

Link::Link(const Options& options, Shift& shift) : options_(options) {
  connect(shift);
  jsOptions settings;
  jsOptions_Init(&settings);
  settings.Wait = kAnswerMilliseconds;
  jsCtx* context = nullptr;
  require(natsConnection_JetStream(&context, connection(), &settings));
  jetstream_.reset(context);

  jsErrCode code = kNoCode;
  const natsStatus status = ask(code);
  if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr || code == JSNotEnabledForAccountErr) {
    fail("use JetStream", "it is not enabled there; start nats-server with -js");
  }
  shift.note_contact();
  if (code == JSStreamNotFoundErr) {
    create();
    look();
  } else {
    check(status, "find the stream");
  }
}

void Link::connect(Shift& shift) {
  for (const std::string& url : options_.urls) server_ += (server_.empty() ? "" : ",") + url;
  natsConnection* made = nullptr;
  const NatsOptions settings = nats_options(options_);
  std::optional<Credentials> credentials;
  if (options_.creds_file) credentials.emplace(*options_.creds_file);
  const auto attempt = [&] {
    return credentials ? credentials->connect(&made, settings.get()) : natsConnection_Connect(&made, settings.get());
  };
  natsStatus status = attempt();
  // A server that died just then does not do so twice.
  if (status != NATS_OK && reason_for(status) == kHangUp) status = attempt();
  connection_.reset(made);
  if (status != NATS_OK) {
    const std::string reason = reason_for(status);
    const char* remedy = remedy_for(status, reason);
    const std::string message =
        "cannot connect to " + server_ + ": " + reason + (remedy != nullptr ? std::string("; ") + remedy : "");
    if (remedy != nullptr && !shift.has_had_contact()) throw Error(message);
    throw Trouble(message);
  }
  std::array<char, 512> url{};
  if (natsConnection_GetConnectedUrl(made, url.data(), url.size()) == NATS_OK && url[0] != '\0') server_ = url.data();
}

natsStatus Link::ask(jsErrCode& code) {
  jsStreamInfo* info = nullptr;
  const natsStatus status = js_GetStreamInfo(&info, jetstream(), name().c_str(), nullptr, &code);
  if (status != NATS_OK) return status;
  const Owned<jsStreamInfo, jsStreamInfo_Destroy> owned(info);
  stream_ = {info->State.Msgs != 0 ? info->State.FirstSeq : info->State.LastSeq + 1, info->State.LastSeq,
             info->Created};
  if (info->Config->MaxBytes > 0) stream_.most_bytes = info->Config->MaxBytes;
  stream_.longest_message = natsConnection_GetMaxPayload(connection());
  if (info->Config->MaxMsgSize > 0) {
    stream_.longest_message = std::min<std::size_t>(stream_.longest_message, info->Config->MaxMsgSize);
  }
  if (stream_.longest_message == 0) return NATS_CONNECTION_CLOSED;
  if (stream_.longest_message < kShortestMessage) {
    throw Error(server_ + " takes no message of more than " + streams::counted(stream_.longest_message, "byte") +
                "; raise its max_payload, or the stream's max_msg_size, to 256 or more");
  }
  return NATS_OK;
}

void Link::look() {
  jsErrCode code = kNoCode;
  check(ask(code), "find the stream");
}

void Link::create() {
  const std::string every_host = subject("*");
  const char* subjects = every_host.c_str();
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Name = name().c_str();
  config.Subjects = &subjects;
  config.SubjectsLen = 1;
  config.MaxBytes = static_cast<std::int64_t>(options_.retain);
  config.Storage = js_FileStorage;
  config.Replicas = kClusterReplicas;
  jsErrCode code = kNoCode;
  natsStatus status = js_AddStream(nullptr, jetstream(), &config, nullptr, &code);
  if (code == JSStreamReplicasNotSupportedErr) {
    config.Replicas = 1;
    code = kNoCode;
    status = js_AddStream(nullptr, jetstream(), &config, nullptr, &code);
  }
  if (code == JSStreamNameExistErr) return;  // Another host came first.
  const std::string refusal = "cannot create the stream " + name() + " on " + server_ + ": " + reason_for(status);
  if (code == JSStorageResourcesExceededErr || code == JSStreamMaxStreamBytesExceededErr) {
    throw Error(refusal + "; ask for less with --nats-retain");
  }
  if (code == JSStreamSubjectOverlapErr || code == JSMaximumStreamsLimitErr) throw Error(refusal);
  check(status, "create the stream");
}

NatsMessage Link::next(const NatsSubscription& subscription, os::Clock::duration timeout) const {
  const auto slice = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(timeout), {}, kLongestSlice);
  natsMsg* message = nullptr;
  const natsStatus status = natsSubscription_NextMsg(&message, subscription.get(), slice.count());
  if (status != NATS_TIMEOUT) {
    check(status, "go on");
    return NatsMessage(message);
  }
  check_permissions();
  if (silent_subscription.exchange(nullptr) == subscription.get()) fail("go on", "it has fallen silent");
  return nullptr;
}

/// A server drops what it does not permit, and says so apart from any answer.
void Link::check_permissions() const {
  const char* said = nullptr;
  if (natsConnection_GetLastError(connection(), &said) != NATS_NOT_PERMITTED || said == nullptr) return;
  throw Error(server_ + " refuses this user: " + said);
}

void Link::check(natsStatus status, std::string_view doing) const {
  if (status == NATS_OK) return;
  const std::string reason = reason_for(status);
  check_permissions();
  fail(doing, natsConnection_IsClosed(connection()) ? "the connection is lost" : reason);
}

void Link::fail(std::string_view doing, const std::string& why) const {
  throw Trouble(server_ + ": cannot " + std::string(doing) + ": " + why);
}

}  // namespace perdix::bridge
