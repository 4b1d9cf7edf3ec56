#include "bridge/backlog.hpp"

#include <algorithm>

#include "cursors/choice.hpp"
#include "history/departures.hpp"
#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

using streams::Info;

/// Without the streams that a bridge has brought here, or two hosts would pass them back and forth for ever.
cursors::Inventory own_streams() {
  const client::Location daemon;
  cursors::Inventory inventory = daemon.inventory(daemon.hosts().front(), std::nullopt);
  for (std::vector<Info>* list : {&inventory.streams, &inventory.departed}) {
    std::erase_if(*list, [](const Info& info) { return info.definition.imported.has_value(); });
  }
  for (Info& info : inventory.streams) info.superseded = false;  // A cursor would take only a name's newest run.
  return inventory;
}

}  // namespace

Backlog::Backlog(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor)
    : retry_loop_(retry_loop), cursor_(cursor), host_(streams::host_name()), packer_(host_, options.cursor) {
  streams::check_name(host_, "host");
  history_.emplace(choose(options));
  cursor_.save();  // So that it has begun, whatever becomes of this pusher.
}

protocol::Read Backlog::choose(const Options& options) {
  cursors::Inventory inventory = own_streams();
  const cursors::Choice choice = cursors::choose(places(), inventory, options.patterns, false);
  for (const std::string& warning : choice.warnings) say(warning);
  pruner_.emplace(choice.scope, history::kMaxDepartures);

  std::ranges::sort(inventory.streams, {}, &Info::updated);
  for (const Info& info : inventory.streams) {
    const auto place = places().by_key.find(info.key);
    if (place != places().by_key.end() && place->second.ended) packer_.add_ended(info, place->second.position);
  }
  for (const auto& [info, gap] : choice.vanished) {
    packer_.add(info, places().by_key.at(info.key).position);
    packer_.lose(info.key, gap, os::wall_time());
  }
  protocol::Read request{.patterns = options.patterns,
                         .may_be_empty = true,
                         .follow = options.once ? protocol::Follow::no : protocol::Follow::forever,
                         .resume = protocol::Resume{choice.since}};
  for (const Info& info : choice.streams) {
    const cursors::Place& place = places().by_key.at(info.key);
    if (place.ended) continue;
    packer_.add(info, place.position);
    request.resume->bookmarks.push_back({info.key, place.position});
  }
  return request;
}

void Backlog::gather(os::Clock::time_point deadline) {
  // Events that are passed over fill no parcel, and must not keep the others waiting for ever.
  constexpr int kMaxMessages = 10'000;
  for (int taken = 0; !packer_.is_full() && !is_done() && taken < kMaxMessages;) {
    if (const std::optional<protocol::Message> message = history_->poll()) {
      take(*message);
      ++taken;
      continue;
    }
    const os::Clock::time_point now = os::Clock::now();
    if (now >= deadline) return;
    wait(deadline - now);
  }
}

void Backlog::take(const protocol::Message& message) {
  if (const auto* event = std::get_if<streams::Event>(&message)) {
    packer_.add(*event);
  } else if (const auto* info = std::get_if<Info>(&message); info != nullptr && !info->definition.imported) {
    const streams::Definition& stream = info->definition;
    const auto place = places().by_key.try_emplace(info->key, cursors::Place{stream.name, stream.run}).first;
    places().looked = std::max(places().looked, stream.opened + 1);
    pruner_->add(places(), *info);
    if (!place->second.ended) packer_.add(*info, place->second.position);
  } else if (const auto* update = std::get_if<protocol::Update>(&message); update != nullptr && update->info.removed) {
    if (!update->info.definition.imported) pruner_->note_removed(update->info.key);
  } else if (const auto* retired = std::get_if<protocol::Retired>(&message)) {
    pruner_->reach(retired->since);
    pruner_->retire(retired->keys);
    pruner_->prune(places());
  }
}

void Backlog::pass(const parcels::Packer::Packed& parcel) {
  for (const auto& [key, reached] : parcel.reached) {
    cursors::Place& place = places().by_key.at(key);
    place.position = reached.position;
    place.ended = reached.has_ended;
  }
  pruner_->prune(places());
}

}  // namespace perdix::bridge
