#include "daemon/drain/importer.hpp"

#include <algorithm>

#include "daemon/common/descriptors.hpp"
#include "daemon/common/log.hpp"
#include "os/clock.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {

using detail::u32;
using detail::u64;

void Importer::store(const parcels::Parcel& parcel) {
  std::map<u64, Share> shares;
  std::vector<Share*> share_of;
  std::vector<u64> order;  // As they came, since a name's runs are numbered in that order.
  for (const parcels::Preface& preface : parcel.prefaces) {
    const auto [share, is_new] = shares.try_emplace(parcels::local_producer(preface));
    if (is_new) order.push_back(share->first);
    share->second.prefaces.push_back(&preface);
    share_of.push_back(&share->second);
  }
  for (const parcels::Parcel::Entry& entry : parcel.entries) share_of[entry.preface]->events.push_back(&entry.event);
  for (const u64 producer : order) store(producer, shares.at(producer));
}

void Importer::store(u64 producer, const Share& share) {
  history::LogWriter* writer = writer_for(producer);
  if (writer == nullptr) {
    log::error("cannot import " + streams::quoted(parcels::local_name(*share.prefaces.front())) +
               ": a producer here has its log's id");
    return;
  }
  std::map<u32, Reach> reaches;
  u64 opened = std::max(os::wall_time(), store_.next_opening());
  for (const parcels::Preface* preface : share.prefaces) {
    const auto [reach, is_new] = reaches.try_emplace(preface->key.stream);
    if (!is_new) continue;
    if (const history::StreamState* state = writer->state_of(preface->key.stream)) {
      reach->second = {state->end, state->ending() != nullptr};
      continue;
    }
    streams::Definition definition = definition_for(*preface);
    definition.opened = opened++;
    writer->open(preface->key.stream, definition);
  }
  u64 pending_bytes = 0;
  for (const streams::Event* event : share.events) {
    add(*writer, reaches.at(event->key.stream), *event);
    if (const auto* frames = std::get_if<streams::Frames>(&event->what)) pending_bytes += frames->bytes.size();
    // Retention takes whole segments, so a batch must not be much larger than one.
    if (pending_bytes < writer->segment_bytes() || !writer->has_pending()) continue;
    writer->commit_or_forget();
    pending_bytes = 0;
  }
  commit(*writer);
}

void Importer::abandon(streams::Key key) {
  history::LogWriter& writer = *writer_for(key.producer);
  writer.end(key.stream, {.lost = true, .reason = "it was removed here while it was live"}, os::wall_time());
  commit(writer);
}

void Importer::commit(history::LogWriter& writer) {
  if (writer.has_pending()) writer.commit_or_forget();
  if (writer.log().finished) {
    writer.seal_segment();
    writers_.erase(u64{writer.log().producer});
  } else if (writers_.size() > max_lasting_peers() / 2) {
    writer.close_file();  // This host's own producers come first.
  }
}

history::LogWriter* Importer::writer_for(u64 producer) {
  if (!store_.prepare_import(producer)) return nullptr;
  return &writers_.try_emplace(producer, store_, producer).first->second;
}

void Importer::seal() {
  for (auto& [producer, writer] : writers_) writer.seal_segment();
  writers_.clear();
}

streams::Definition Importer::definition_for(const parcels::Preface& preface) const {
  streams::Definition definition = preface.definition;
  definition.name = parcels::local_name(preface);
  definition.imported = {preface.host, std::min(definition.opened, os::wall_time())};
  // A run keeps its number, unless its host has begun to count again while earlier runs are still here.
  if (const history::Names::Run* run = store_.names().newest(definition.name)) {
    const streams::Definition newest = run->stream->definition();
    if (newest.run == definition.run || newest.first_opened() <= definition.first_opened()) {
      definition.run = std::max(definition.run, newest.run + 1);
    }
  }
  return definition;
}

void Importer::add(history::LogWriter& log, Reach& reach, const streams::Event& event) {
  const u32 stream = event.key.stream;
  const u64 time = std::min(event.time, os::wall_time());  // Logs expire by these. Frames keep their own.
  const auto leap = [&](const streams::Gap& gap, streams::Position to) {
    const detail::Count had = reach.end.before;
    to.before = {std::max(to.before.records, had.records), std::max(to.before.bytes, had.bytes)};
    if (gap.reason == "dropped") to.before = had;
    log.add(stream, gap, std::exchange(reach.end, to), to, time);
  };
  if (reach.has_ended) return;
  // A pusher sends nothing until the server has all before it, so what is missing here will not come later.
  if (event.at.chunk > reach.end.chunk) leap({.reason = "expired"}, event.at);
  // An end counts wherever it lies: a power cut may have shortened the stream on its host.
  if (const auto* ending = std::get_if<streams::Ending>(&event.what)) {
    log.end(stream, *ending, time);
    reach.has_ended = true;
    return;
  }
  if (event.next.chunk <= reach.end.chunk) return;
  if (const auto* gap = std::get_if<streams::Gap>(&event.what)) return leap(*gap, event.next);

  const detail::Count count = event.next.before - event.at.before;
  if (const auto* frames = std::get_if<streams::Frames>(&event.what)) {
    log.add(stream, frames->bytes, count, time);
    log.end_chunks();
  } else {
    log.add(stream, std::get<streams::Checkpoint>(event.what), time);
  }
  reach.end = {event.next.chunk, reach.end.before + count};
}

}  // namespace perdix::daemon
