#include "bridge/connect.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "bridge/credentials.hpp"
#include "os/files.hpp"
#include "parcels/parts.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

using NatsOptions = Owned<natsOptions, natsOptions_Destroy>;

constexpr int kWriteMilliseconds = 20'000;
// A server that is gone holds up the others of its cluster for this long.
constexpr std::chrono::seconds kMaxLoginTime{20};
constexpr std::chrono::milliseconds kTimeBetweenSignalChecks{100};
// All that libnats may say when TLS 1.3 refuses a client, which happens after the client's part of the handshake.
constexpr const char* kHangUp = "Expected 'PONG', got ''";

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

NatsOptions nats_options(const Options& options, std::chrono::milliseconds timeout) {
  natsOptions* made = nullptr;
  require(natsOptions_Create(&made));
  NatsOptions owned(made);
  set_access(made, options);
  const std::string name = (options.is_push ? "perdix push " : "perdix pull ");
  require(natsOptions_SetName(made, (name + parcels::subject_token(streams::host_name())).c_str()));
  require(natsOptions_SetAllowReconnect(made, false));
  require(natsOptions_SetSendAsap(made, true));
  require(natsOptions_SetTimeout(made, timeout.count()));
  require(natsOptions_SetWriteDeadline(made, kWriteMilliseconds));
  // No pings: their answers wait behind the data, so libnats would take a slow link for a dead one.
  require(natsOptions_SetPingInterval(made, 0));
  // Without a handler, libnats prints what NatsLink reports too.
  require(natsOptions_SetErrorHandler(made, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr));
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

struct Login {
  NatsConnection connection;
  natsStatus status;
  std::string reason;
};

Login log_in(const Options& options, std::chrono::seconds timeout) {
  natsConnection* made = nullptr;
  const NatsOptions settings = nats_options(options, timeout);
  std::optional<Credentials> credentials;
  if (options.creds_file) credentials.emplace(*options.creds_file);
  const auto attempt = [&] {
    return credentials ? credentials->connect(&made, settings.get()) : natsConnection_Connect(&made, settings.get());
  };
  natsStatus status = attempt();
  // A server that died just then does not do so twice.
  if (status != NATS_OK && reason_for(status) == kHangUp) status = attempt();
  return {NatsConnection(made), status, reason_for(status)};
}

}  // namespace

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

NatsConnection connect(const Options& options, RetryLoop& retry_loop) {
  // Nothing interrupts libnats here, so it gets a thread, which a signal leaves behind.
  const std::chrono::seconds timeout = std::min(retry_loop.silence_limit().get(), kMaxLoginTime);
  std::packaged_task<Login()> task([options, timeout] { return log_in(options, timeout); });
  std::future<Login> result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(kTimeBetweenSignalChecks) != std::future_status::ready) retry_loop.check();
  Login login = result.get();
  if (login.status == NATS_OK) return std::move(login.connection);

  if (login.status == NATS_TIMEOUT && timeout < kMaxLoginTime)
    retry_loop.silence_limit().note_silence(os::Clock::now());
  std::string servers;
  for (const std::string& url : options.urls) servers += (servers.empty() ? "" : ",") + url;
  const char* remedy = remedy_for(login.status, login.reason);
  const std::string message =
      "cannot connect to " + servers + ": " + login.reason + (remedy != nullptr ? std::string("; ") + remedy : "");
  if (remedy != nullptr && !retry_loop.has_had_contact()) throw Error(message);
  throw TransientError(message);
}

}  // namespace perdix::bridge
