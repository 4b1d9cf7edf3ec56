#include "output/named_cursor.hpp"

#include <algorithm>
#include <csignal>

#include "history/departures.hpp"
#include "protocol/dial.hpp"
#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::output {
namespace {

os::Path cursors_folder(const client::Location& location) {
  const protocol::Instance instance = protocol::Instance::from_environment();
  if (location.is_daemon()) protocol::connect_or_start(instance);  // It decides which folder is this host's.
  return instance.cursors();
}

}  // namespace

NamedCursor::NamedCursor(const std::string& name, const protocol::Read& request, const client::Location& location)
    : file_(cursors_folder(location), name), request_(request), location_(location) {
  for (const client::Host& host : location.hosts()) {
    cursors::Places& places = state_.by_host[host.name];
    const cursors::Choice choice =
        cursors::choose(places, location.inventory(host), host.local(request.patterns), request.single);
    if (request.single && !hosts_.empty() && choice.streams.size() + choice.vanished.size() != 0) {
      streams::refuse_several("several hosts have a match", {host.name});
    }
    take(choice, {&places, host.shift}, host.prefix);
    if (!location.is_daemon()) continue;
    own_host_ = {&places};
    pruner_.emplace(choice.scope, history::kMaxDepartures);
  }
  if (!request.may_be_empty) require_matches(location);
}

void NamedCursor::take(const cursors::Choice& choice, Host host, const std::string& prefix) {
  const auto shown = [&](streams::Key key) {
    key.producer += host.shift;
    hosts_[key] = host;
    return key;
  };
  for (cursors::Vanished each : choice.vanished) {
    each.info.key = shown(each.info.key);
    each.info.definition.name.insert(0, prefix);
    vanished_.push_back(std::move(each));
  }
  for (const streams::Info& info : choice.streams) {
    chosen_.push_back(shown(info.key));
    if (choice.backlog.contains(info.key)) backlog_.push_back({chosen_.back()});
  }
  warnings_.insert(warnings_.end(), choice.warnings.begin(), choice.warnings.end());
  since_ = choice.since;
}

/// A pattern must match something, as without a cursor, if only a stream whose loss there is to report.
void NamedCursor::require_matches(const client::Location& location) const {
  streams::Patterns patterns = request_.patterns;
  for (const cursors::Vanished& each : vanished_) {
    const Host& host = hosts_.at(each.info.key);
    const std::string& shown = each.info.definition.name;
    const std::string& local = host.places->by_key.at({each.info.key.producer - host.shift, each.info.key.stream}).name;
    std::erase_if(patterns, [&](const std::string& text) {
      const streams::Pattern pattern(text, [&](std::string_view name) { return name == shown || name == local; });
      return pattern.matches(shown) || pattern.matches(local);
    });
  }
  if (!patterns.empty()) location.list({.patterns = patterns, .max_ended = 0});
}

std::pair<cursors::Places*, streams::Key> NamedCursor::locate(streams::Key key) {
  const auto found = hosts_.find(key);
  const Host host = found != hosts_.end() ? found->second : own_host_;
  return {host.places, {key.producer - host.shift, key.stream}};
}

cursors::Place& NamedCursor::place_of(streams::Key key) {
  const auto [places, local] = locate(key);
  return places->by_key[local];
}

Output NamedCursor::output() {
  return Output([this](std::string_view bytes) { outlet_.write(bytes); });
}

protocol::Read NamedCursor::request(const std::vector<protocol::Bookmark>& starts) {
  for (const protocol::Bookmark& start : starts) place_of(start.key).position = start.position;
  protocol::Read request = request_;
  request.resume = protocol::Resume{since_};
  for (const streams::Key key : chosen_) request.resume->bookmarks.push_back({key, place_of(key).position});
  return request;
}

void NamedCursor::attach(int signals, client::Merger& merger, Printer& first, Printer& last) {
  outlet_.watch(signals);
  merger_ = &merger;
  first_printer_ = &first;
  last_printer_ = &last;
  for (const cursors::Vanished& each : vanished_) {
    add(each.info);
    merger.take(each.info);
  }
}

void NamedCursor::add(const streams::Info& info) {
  std::string name = info.definition.name;
  for (const client::Host& host : location_.hosts()) {
    if (host.name != info.read_from) continue;
    // A host that has appeared meanwhile has only streams that are new to the cursor.
    state_.by_host[host.name].has_begun = true;
    hosts_[info.key] = {&state_.by_host[host.name], host.shift};
    name.erase(0, host.prefix.size());
  }
  cursors::Place& place = place_of(info.key);
  if (place.name.empty()) {
    place = {name, info.definition.run};
    detail::u64& looked = locate(info.key).first->looked;
    looked = std::max(looked, info.definition.opened + 1);
  }
  if (has_begun_) return;
  first_places_.push_back(&place);
  if (info.ending && !place.ended) ends_.emplace_back(info.key, *info.ending);
}

void NamedCursor::notice(const protocol::Message& message) {
  const auto* info = std::get_if<streams::Info>(&message);
  if (info != nullptr) add(*info);
  if (info == nullptr && !has_begun_) begin();
  has_moved_ = has_moved_ || info != nullptr || std::holds_alternative<streams::Event>(message);
  if (!pruner_) return;
  if (info != nullptr) pruner_->add(*own_host_.places, *info);
  if (const auto* retired = std::get_if<protocol::Retired>(&message)) pruner_->reach(retired->since);
  if (const auto* update = std::get_if<protocol::Update>(&message); update != nullptr && update->info.removed) {
    pruner_->note_removed(update->info.key);
  }
}

/// It waits for all the first streams, since it depends on them whether the printer merges.
void NamedCursor::begin() {
  for (const std::string& warning : warnings_) complain(warning);
  file_.save(state_);  // So that the cursor has begun, whatever becomes of this reader.
  due_ = cursors::File::next_save();
  has_begun_ = has_moved_ = true;
  outlet_.write(std::exchange(state_.unwritten, {}));
  const std::vector<cursors::Place*> places = std::exchange(first_places_, {});
  merger_->resume(places);
  HeldByStream held;
  for (cursors::Place* place : places) held.push_back(std::move(place->held));
  first_printer_->resume(held);
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (const cursors::Held& left : held[i]) {
      if (!left.text.empty()) last_printer_->record(i, {left.text, places[i]->time, Level::info, Role::none});
    }
  }
  for (const auto& [info, gap] : vanished_) {
    if (!gap.is_counted || gap.missing != detail::Count{}) merger_->lose(info.key, gap);
    merger_->end(info.key, {});
  }
}

// A reader that was stopped right after a damaged end, or whose history a power cut has shortened, is past that end.
void NamedCursor::catch_up() {
  for (const auto& [key, ending] : std::exchange(ends_, {})) merger_->end(key, ending);
}

void NamedCursor::update_places() {
  HeldByStream held(merger_->stream_count());
  first_printer_->keep(held);
  const std::vector<streams::Key> spent = merger_->keep(std::move(held), [this](streams::Key key) {
    const auto [places, local] = locate(key);
    const auto place = places->by_key.find(local);
    return place != places->by_key.end() ? &place->second : nullptr;
  });
  for (const streams::Key key : spent) hosts_.erase(key);
  if (!pruner_) return;
  pruner_->retire(spent);
  pruner_->prune(*own_host_.places);
}

void NamedCursor::take_snapshot() {
  update_places();
  snapshot_ = state_;
  snapshot_->unwritten = outlet_.unwritten();
  written_ = outlet_.written();
  has_moved_ = false;
}

os::Timeout NamedCursor::tick() {
  const auto is_behind = [this] { return has_moved_ || snapshot_ || outlet_.written() != written_; };
  if (merger_->wants_keeping()) update_places();
  if (!has_begun_ || !is_behind()) return std::nullopt;
  const os::Clock::time_point now = os::Clock::now();
  if (now < due_) return due_ - now;
  if (!snapshot_) take_snapshot();
  if (outlet_.has_delivered(written_) && file_.try_save(*snapshot_, complain)) snapshot_.reset();
  due_ = cursors::File::next_save(now);
  return is_behind() ? os::Timeout(due_ - os::Clock::now()) : std::nullopt;
}

void NamedCursor::close() {
  take_snapshot();
  if (!outlet_.deliver()) throw Interrupted(SIGPIPE);
  file_.save(*snapshot_);
}

}  // namespace perdix::output
