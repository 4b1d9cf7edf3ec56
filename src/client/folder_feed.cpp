#include "client/folder_feed.hpp"

#include <algorithm>

#include "streams/name.hpp"

namespace perdix::client {

using protocol::Follow;
using streams::Info;

namespace {

constexpr std::chrono::milliseconds kPauseInFlood{50};

/// A feed of one stream takes the name that its pattern spells out only if it has no other pattern.
Patterns local_patterns(const Host& host, const protocol::Read& request) {
  Patterns patterns = host.local(request.patterns);
  if (!request.single || request.patterns.size() != 1 || patterns.size() == 1) return patterns;
  const bool matches_as_typed = !history::Selector(*host.store, request.patterns).choose(true, std::nullopt).empty();
  return {matches_as_typed ? patterns.front() : patterns.back()};
}

}  // namespace

FolderFeed::FolderFeed(const Location& location, protocol::Read request)
    : folders_(location.folders()),
      request_(std::move(request)),
      takes_new_hosts_(request_.follow != Follow::no && !location.only_host()) {
  if (request_.follow != Follow::no && folders_->follow() == Follow::no) {
    throw Error("these hosts' folders were read as they are now, and cannot be followed");
  }
  if (!request_.resume && !request_.may_be_empty) location.require_matches(request_.patterns);
  for (const Host& host : folders_->hosts()) {
    if (location.only_host().value_or(host.name) == host.name) add_part(host, request_);
  }
  if (request_.single && !request_.resume && announcements_.size() > 1) {
    streams::refuse_several("several hosts have a match",
                            {std::get<Info>(announcements_[0]).title(), std::get<Info>(announcements_[1]).title()});
  }
  keep_one_host();
  announcements_.emplace_back(protocol::Begin{});
  request_.resume.reset();
  if (request_.follow == Follow::no) return;
  for (const std::string& pattern : folders_->unmatched()) {
    notices_.push_back("no host matches " + streams::quoted(pattern) + " yet; waiting for one");
  }
  folders_->subscribe(*this);
}

void FolderFeed::add_part(const Host& host, protocol::Read request) {
  request.patterns = local_patterns(host, request);
  request.may_be_empty = true;
  if (request.resume) {
    // Hosts have clocks of their own, and a folder's store changes only when a follower polls.
    request.resume->since = host.store->next_opening();
    // A feed passes over the bookmarks that are not its own.
    for (protocol::Bookmark& bookmark : request.resume->bookmarks) bookmark.key = host.local(bookmark.key);
  }
  Part& part = parts_.emplace_back(host, request);
  for (;;) {
    protocol::Message message = part.feed.next().value();
    if (std::holds_alternative<protocol::Begin>(message)) return;
    take(part, std::move(message));
  }
}

void FolderFeed::join(const Host& host) {
  if (!takes_new_hosts_) return;
  // All that it has is new, earlier runs too.
  protocol::Read request = request_;
  request.patterns = local_patterns(host, request);
  request.resume = protocol::Resume{};
  parts_.emplace_back(host, request);
}

void FolderFeed::notice(const Host& host, const history::Store::Changes& changes) {
  for (Part& part : parts_) {
    if (&part.host != &host) continue;
    part.feed.notice(changes);
    part.may_have_more = true;
  }
}

/// A reader of one stream stays with the first host that has it.
void FolderFeed::keep_one_host() {
  if (!request_.single || std::ranges::none_of(parts_, &Part::has_match)) return;
  parts_.remove_if([](const Part& part) { return !part.has_match; });
  takes_new_hosts_ = false;
}

void FolderFeed::take(Part& part, protocol::Message message) {
  if (auto* info = std::get_if<Info>(&message)) {
    part.has_match = true;
    if (!info->ending) part.live.insert(info->key);
    *info = part.host.shown(std::move(*info));
    part.is_shown_silent = part.is_shown_silent || info->silent_since;
  } else if (auto* update = std::get_if<protocol::Update>(&message)) {
    if (update->info.ending) part.live.erase(update->info.key);
    update->info = part.host.shown(std::move(update->info));
    part.is_shown_silent = part.is_shown_silent || update->info.silent_since;
  } else if (auto* retired = std::get_if<protocol::Retired>(&message)) {
    for (streams::Key& key : retired->keys) key = part.host.shown(key);
  } else if (auto* event = std::get_if<streams::Event>(&message)) {
    if (std::holds_alternative<streams::Ending>(event->what)) part.live.erase(event->key);
    event->key = part.host.shown(event->key);
    part.head = std::move(*event);
    return;
  } else {
    return;
  }
  announcements_.push_back(std::move(message));
}

void FolderFeed::advance(Part& part) {
  while (!part.head && part.may_have_more) {
    std::optional<protocol::Message> message = part.feed.next();
    part.is_done = message && std::holds_alternative<protocol::Done>(*message);
    part.may_have_more = message && !part.is_done;
    if (part.may_have_more) {
      take(part, std::move(*message));
    } else if (request_.follow != Follow::no) {
      tell_of_silence(part);
    }
  }
}

void FolderFeed::tell_of_silence(Part& part) {
  const std::optional<detail::u64> since = part.host.pulse.silent_since();
  const bool is_silent = since && (!part.live.empty() || part.is_told_silent);
  if (std::exchange(part.is_told_silent, is_silent) != is_silent) {
    notices_.push_back("the host " + streams::quoted(part.host.name) +
                       (since ? " has been " + streams::describe_silence(*since) : " is back"));
  } else if (part.is_shown_silent == since.has_value()) {
    return;
  }
  part.is_shown_silent = since.has_value();
  for (const streams::Key key : part.live) {
    if (part.host.store->find(key) == nullptr) continue;
    announcements_.emplace_back(protocol::Update{part.host.shown(part.host.store->info(key))});
  }
}

std::optional<protocol::Message> FolderFeed::next_at_hand() {
  if (taken_from_ != nullptr) std::exchange(taken_from_, nullptr)->head.reset();
  if (announcements_.empty()) {
    for (Part& part : parts_) {
      advance(part);
      if (request_.single && takes_new_hosts_ && part.has_match) break;
    }
    keep_one_host();
  }
  if (!announcements_.empty()) {
    protocol::Message announcement = std::move(announcements_.front());
    announcements_.pop_front();
    return announcement;
  }
  for (Part& part : parts_) {
    if (part.head && (taken_from_ == nullptr || part.head->time < taken_from_->head->time)) taken_from_ = &part;
  }
  return taken_from_ != nullptr ? std::optional<protocol::Message>(taken_from_->head.value()) : std::nullopt;
}

bool FolderFeed::is_done() const {
  return request_.follow != Follow::forever && std::ranges::all_of(parts_, &Part::is_done);
}

void FolderFeed::give_up_if_gone() const {
  if (folders_->follow() != Follow::until_ended || folders_->is_behind()) return;
  const Part* first = nullptr;
  std::size_t awaited = 0;
  for (const Part& part : parts_) {
    if (part.live.empty()) continue;
    if (!part.host.pulse.is_gone()) return;
    if (first == nullptr) first = &part;
    awaited += part.live.size();
  }
  if (first == nullptr) return;
  const Info info = first->host.shown(first->host.store->info(*first->live.begin()));
  throw Error("gave up waiting for the end of " + streams::quoted(info.title()) +
              (awaited > 1 ? " and " + streams::counted(awaited - 1, "other stream") : "") + ", since the host " +
              streams::quoted(first->host.name) + " stays silent");
}

std::optional<protocol::Message> FolderFeed::poll() {
  const bool follows = request_.follow != Follow::no;
  // In a flood too, though not so often that the reader falls behind what has been found.
  if (follows && (taken_from_ == nullptr || os::Clock::now() >= polled_at_ + kPauseInFlood)) {
    folders_->poll();
    polled_at_ = os::Clock::now();
  }
  std::optional<protocol::Message> message = next_at_hand();
  if (!message && follows && is_done() && !request_.single) {
    folders_->refresh();  // Another match may have been stored before the last end.
    message = next_at_hand();
  }
  if (message) {
    said_caught_up_ = false;
    return message;
  }
  if (is_done()) return protocol::Done{};
  if (was_asked_again_ && folders_->is_behind()) return std::nullopt;
  if (!std::exchange(said_caught_up_, true)) return protocol::CaughtUp{};
  give_up_if_gone();
  return std::nullopt;
}

os::Timeout FolderFeed::timeout() const {
  // Another reader's poll may have brought something.
  const bool has_more = !said_caught_up_ || std::ranges::any_of(parts_, &Part::may_have_more);
  return has_more ? os::Clock::duration(0) : std::max(folders_->due() - os::Clock::now(), os::Clock::duration(0));
}

void FolderFeed::ask_again() {
  folders_->refresh();
  said_caught_up_ = false;
  was_asked_again_ = true;
}

}  // namespace perdix::client
