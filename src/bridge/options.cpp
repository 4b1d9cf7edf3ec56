#include "bridge/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "flags/values.hpp"
#include "os/process.hpp"
#include "parcels/parts.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

using flags::Flags;
using flags::WrongUsage;

constexpr std::array kDirections{"push", "pull"};
constexpr std::size_t kLongestStreamName = 64;
constexpr std::uint64_t kMinBytes = std::uint64_t{1} << 20;

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Where the first URL of a list ends. A comma before an `@` is part of a password, unless a scheme follows it.
std::size_t end_of_url(std::string_view list) {
  std::size_t comma = list.find(',');
  for (; comma != std::string_view::npos; comma = list.find(',', comma + 1)) {
    const std::string_view rest = without_spaces(list.substr(comma + 1));
    if (rest.starts_with("nats://") || rest.starts_with("tls://") || rest.find('@') == std::string_view::npos) break;
  }
  return std::min(comma, list.size());
}

/// Credentials are taken out, so that no message can show them. No error here quotes the text, for the same reason.
void add_url(Options& options, std::string_view url) {
  const std::string_view scheme = url.starts_with("tls://") ? "tls://" : "nats://";
  options.wants_tls |= scheme == "tls://";
  if (url.starts_with(scheme)) url.remove_prefix(scheme.size());
  const std::size_t at = url.rfind('@');
  if (url.substr(0, url.find(':') + 3).ends_with("://")) throw Error("a URL begins with nats:// or tls://");
  if (at != std::string_view::npos) {
    const std::size_t colon = url.find(':');
    if (colon < at) options.user = percent_decoded(url.substr(0, colon));
    if (colon < at) options.password = percent_decoded(url.substr(colon + 1, at - colon - 1));
    if (colon > at) options.token = percent_decoded(url.substr(0, at));
    url.remove_prefix(at + 1);
  }
  if (url.ends_with('/')) url.remove_suffix(1);
  const std::size_t colon = url.ends_with(']') ? std::string_view::npos : url.rfind(':');
  const std::string_view port = colon == std::string_view::npos ? "4222" : url.substr(colon + 1);
  const std::string_view host = url.substr(0, colon);
  std::uint16_t number = 0;
  const bool has_port = std::from_chars(port.begin(), port.end(), number).ptr == port.end() && number != 0;
  if (host.empty() || host.find_first_of(" /") != std::string_view::npos || !has_port) {
    throw Error("a URL is nats://HOST:PORT or tls://HOST:PORT, and several have commas between them");
  }
  options.urls.push_back(std::string(scheme).append(host).append(":").append(port));
}

/// No shell does this for a config file, or for `--flag=~/file`.
std::string with_home(const std::string& path) {
  const auto home = os::variable("HOME");
  return home && path.starts_with("~/") ? *home + path.substr(1) : path;
}

void declare_access(Flags& flags, Options& options) {
  const auto take_urls = [&options](const std::string& text) {
    for (std::string_view list = text;; list.remove_prefix(end_of_url(list) + 1)) {
      add_url(options, without_spaces(list.substr(0, end_of_url(list))));
      if (end_of_url(list) == list.size()) return;
    }
  };
  flags.option("--nats", "URL", take_urls, "The server, or several with commas: nats://[USER:PASSWORD@]HOST[:PORT]")
      .configurable();
  const auto file = [&flags](const char* name, std::optional<std::string>& target, const char* help) {
    const auto take_path = [&target](const std::string& path) { target = with_home(path); };
    flags.option(name, "FILE", take_path, help).configurable();
  };
  file("--nats-creds", options.creds_file, "Log in with this JWT and seed, as nsc writes them");
  file("--nats-ca", options.ca_file, "Use TLS, and trust these authorities");
  file("--nats-cert", options.certificate_file, "Use TLS, and show this certificate");
  file("--nats-key", options.key_file, "That certificate's private key");
}

void declare_stream(Flags& flags, Options& options) {
  const auto take_name = [&options](const std::string& name) {
    if (name.empty() || name.size() > kLongestStreamName || parcels::subject_token(name) != name) {
      throw Error(streams::quoted(name) + " is not up to 64 letters, digits, - and _");
    }
    options.stream = name;
  };
  flags.option("--nats-stream", "NAME", take_name, "The JetStream stream; PERDIX by default").configurable();
  const auto take_size = [&options](const std::string& text) {
    options.retain = flags::parse_size(text);
    if (options.retain < kMinBytes) throw Error(streams::quoted(text) + " is too small; the least is 1 MiB");
  };
  flags.option("--nats-retain", "SIZE", take_size, "Its size, if it has to be created; 4G by default").configurable();
}

void check_access(const Options& options) {
  if (options.urls.empty()) throw WrongUsage("name a server with --nats URL, or in PERDIX_NATS");
  if (options.certificate_file.has_value() != options.key_file.has_value()) {
    throw WrongUsage("--nats-cert and --nats-key go together");
  }
}

}  // namespace

Options parse_options(Flags& flags) {
  Options options;
  const auto take_direction = [&options](const std::string& word) {
    if (std::ranges::count(kDirections, word) == 0) throw Error("the first argument is push or pull");
    options.is_push = word == "push";
  };
  flags
      .positional("DIRECTION", take_direction,
                  "push publishes this host's streams; pull stores all hosts' as HOST/NAME")
      .required()
      .completes(kDirections);
  flags.positional("PATTERN", options.patterns, "Only these; for pull, they begin with the host")
      .completes(flags::Kind::stream);
  const auto take_cursor = [&options](const std::string& name) {
    streams::check_name(name, "cursor");
    options.cursor = name;
  };
  flags.option("--cursor", "NAME", take_cursor, "Keeps its place; bridge/DIRECTION/STREAM by default")
      .completes(flags::Kind::cursor);
  flags.toggle("--once", options.once, "Carry what there is now, and exit");
  declare_access(flags, options);
  declare_stream(flags, options);
  flags.parse();

  check_access(options);
  if (options.cursor.empty()) options.cursor = (options.is_push ? "bridge/push/" : "bridge/pull/") + options.stream;
  if (options.patterns.empty()) options.patterns = {"**"};
  return options;
}

}  // namespace perdix::bridge
