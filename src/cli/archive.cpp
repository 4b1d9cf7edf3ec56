#include "cli/archive.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "protocol/instance.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

using streams::Info;

namespace {

constexpr std::size_t kMaxHostsNamed = 20;

[[noreturn]] void refuse_host(const std::string& host, const std::vector<std::string>& known) {
  const std::string place = protocol::Instance::from_environment().hosts_folder();
  std::string message = "no host matches " + streams::quoted(host) + " in " + place;
  if (known.empty()) throw Error(message + ", which has no history; set PERDIX_DIR to what it was on that host");
  message += "; it has ";
  for (std::size_t i = 0; i < std::min(known.size(), kMaxHostsNamed); ++i) message += (i == 0 ? "" : ", ") + known[i];
  if (known.size() > kMaxHostsNamed) message += " and " + std::to_string(known.size() - kMaxHostsNamed) + " more";
  throw Error(message);
}

}  // namespace

Flag& add_hosts(Flags& flags, Patterns& hosts) {
  return flags
      .option("--host", "HOST", hosts, "Read its history from a shared disk, with no daemon; a glob, or repeated")
      .completes(Kind::host);
}

Archive::Host::Host(std::string its_name, bool is_shown, detail::u64 its_shift, const os::Path& history)
    : name(std::move(its_name)),
      prefix(is_shown ? streams::escaped(name) + '/' : ""),
      shift(its_shift),
      store(history, history::Store::ReadOnly{}) {}

Patterns Archive::Host::local(const Patterns& patterns) const {
  Patterns all = patterns;
  for (const std::string& pattern : patterns) {
    if (prefix.empty()) break;
    if (pattern == prefix || pattern + '/' == prefix) {
      all.emplace_back("**");
    } else if (pattern.starts_with(prefix)) {
      all.push_back(pattern.substr(prefix.size()));
    }
  }
  return all;
}

Info Archive::Host::shown(Info info) const {
  info.definition.name.insert(0, prefix);
  info.key.producer += shift;
  return info;
}

std::vector<std::string> Archive::known_hosts() {
  std::vector<std::string> hosts = protocol::Instance::from_environment().hosts();
  std::ranges::sort(hosts, streams::natural_less);
  return hosts;
}

std::unique_ptr<Archive> Archive::open(const Patterns& hosts) {
  if (hosts.empty()) return nullptr;
  const std::vector<std::string> known = known_hosts();
  std::set<std::string> chosen;
  bool shows_hosts = hosts.size() > 1;
  for (const std::string& host : hosts) {
    const bool is_exact = std::ranges::count(known, host) > 0;
    shows_hosts = shows_hosts || !is_exact;
    bool matched = false;
    for (const std::string& name : known) {
      if (is_exact ? name != host : fnmatch(host.c_str(), name.c_str(), 0) != 0) continue;
      chosen.insert(name);
      matched = true;
    }
    if (!matched) refuse_host(host, known);
  }
  auto archive = std::make_unique<Archive>();
  const protocol::Instance instance = protocol::Instance::from_environment();
  for (const std::string& name : known) {
    if (!chosen.contains(name)) continue;
    archive->hosts_.emplace_back(name, shows_hosts, archive->hosts_.size(), instance.history_of(name));
  }
  return archive;
}

void Archive::require_matches(const Patterns& patterns) const {
  for (const std::string& pattern : patterns) {
    const auto has_match = [&](const Host& host) {
      return !history::Selector(host.store, host.local({pattern})).select(false, std::nullopt).empty();
    };
    if (std::ranges::any_of(hosts_, has_match)) continue;
    std::vector<std::string_view> names;
    for (const Host& host : hosts_) {
      for (const history::Names::Run& run : host.store.names()) names.push_back(run.stream->name());
    }
    const auto nearest = streams::nearest_name(pattern, names);
    throw Error("no stream matches " + streams::quoted(pattern) +
                (nearest ? " (did you mean " + streams::quoted(*nearest) + "?)"
                         : "; 'perdix ls -a' with the same --host lists them"));
  }
}

std::vector<Info> Archive::list(const protocol::List& request) const {
  require_matches(request.patterns);
  std::vector<Info> streams;
  for (const Host& host : hosts_) {
    const history::Selector selector(host.store, host.local(request.patterns));
    for (Info& info : selector.select(request.every_run, request.max_ended)) {
      streams.push_back(host.shown(std::move(info)));
    }
  }
  return streams;
}

ArchiveFeed::ArchiveFeed(const Archive& archive, const protocol::Read& request) {
  if (!request.resume) archive.require_matches(request.patterns);
  for (const Archive::Host& host : archive.hosts_) {
    protocol::Read local = request;
    local.patterns = host.local(request.patterns);
    local.may_be_empty = true;
    if (local.resume) {
      // A feed passes over the bookmarks that are not its own.
      for (protocol::Bookmark& bookmark : local.resume->bookmarks) bookmark.key.producer -= host.shift;
    }
    advance(parts_.emplace_back(host, local));
  }
  if (request.single && announcements_.size() > 1) {
    streams::refuse_several("several hosts have a match", {announcements_[0].title(), announcements_[1].title()});
  }
}

void ArchiveFeed::advance(Part& part) {
  for (part.head.reset(); !part.head;) {
    std::optional<protocol::Message> message = part.feed.next();
    if (!message || std::holds_alternative<protocol::Done>(*message)) return;
    if (auto* info = std::get_if<Info>(&*message)) announcements_.push_back(part.host.shown(std::move(*info)));
    if (auto* event = std::get_if<streams::Event>(&*message)) {
      event->key.producer += part.host.shift;
      part.head = std::move(*event);
    }
  }
}

protocol::Message ArchiveFeed::next() {
  if (taken_from_ != nullptr) advance(*std::exchange(taken_from_, nullptr));
  if (!announcements_.empty()) {
    Info info = std::move(announcements_.front());
    announcements_.pop_front();
    return info;
  }
  for (Part& part : parts_) {
    if (part.head && (taken_from_ == nullptr || part.head->time < taken_from_->head->time)) taken_from_ = &part;
  }
  if (taken_from_ == nullptr) return protocol::Done{};
  return *taken_from_->head;
}

}  // namespace perdix::cli
