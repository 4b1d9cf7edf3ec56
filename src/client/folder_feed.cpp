#include "client/folder_feed.hpp"

namespace perdix::client {

using streams::Info;

FolderFeed::FolderFeed(Location folders, const protocol::Read& request) : folders_(std::move(folders)) {
  if (!request.resume && !request.may_be_empty) folders_.require_matches(request.patterns);
  for (const Location::Host& host : folders_.hosts()) {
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

void FolderFeed::advance(Part& part) {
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

protocol::Message FolderFeed::next() {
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

}  // namespace perdix::client
