#include "client/merger.hpp"

#include "cursors/packing.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): cereal looks for these in its own namespace.
namespace cereal {

template <class Coder>
void serialize(Coder& coder, perdix::records::DevicePlace& place) {
  coder(place.block, place.thread);
}

template <class Coder>
void serialize(Coder& coder, perdix::records::Decoder::Pieces& pieces) {
  coder(pieces.last.time, pieces.last.level, pieces.last.role, pieces.last.place, pieces.bytes);
}

}  // namespace cereal
// NOLINTEND(misc-use-internal-linkage)

namespace perdix::client {

using streams::Frames;

constexpr std::string_view kPiecesStage = "pieces";
constexpr detail::u64 kEndOfTime = ~detail::u64{0};

detail::u64 Merger::Queued::time() const {
  return frames.empty() ? event.time : records::Frame::parse(std::string_view(frames).substr(passed)).header().time;
}

void Merger::take(const protocol::Message& message) {
  if (const auto* event = std::get_if<streams::Event>(&message)) push(*event);
  if (const auto* info = std::get_if<streams::Info>(&message)) add(*info);
  if (const auto* retired = std::get_if<protocol::Retired>(&message)) retire(retired->keys);
  if (std::holds_alternative<protocol::CaughtUp>(message) || std::holds_alternative<protocol::Done>(message)) {
    await_rendering();
    horizon_ = kEndOfTime;
  }
  while (!options_.by_frame && pass_on_due()) {
  }
}

void Merger::add(const streams::Info& info) {
  await_rendering();
  const std::size_t index = unused_.empty() ? streams_.size() : unused_.back();
  if (!unused_.empty()) unused_.pop_back();
  indexes_[info.key] = index;
  const auto sink = [this, index](const records::Record& record) {
    if (std::exchange(streams_[index].was_early, record.is_early) != record.is_early && record.is_early) {
      consumer_->gap(index, {.reason = streams::kEarlyNotice});
    }
    consumer_->record(index, record);
  };
  put(streams_, index, Stream{info.key, records::Decoder(options_.max_unfinished_bytes, options_.makes_text), sink});
  consumer_->add(index, info);
}

void Merger::retire(const std::vector<streams::Key>& keys) {
  await_rendering();
  for (const streams::Key key : keys) {
    const std::size_t index = indexes_.at(key);
    Stream& stream = streams_[index];
    if (!stream.queued.empty()) release();
    if (stream.has_late_records) {
      stream.decoder.finish(stream.sink);
      consumer_->end(index, {});
    }
    stream.is_retired = true;
    ++retired_since_keep_;
    if (!has_places_) forget(index);
  }
}

void Merger::forget(std::size_t index) {
  indexes_.erase(streams_[index].key);
  unused_.push_back(index);
}

bool Merger::pass_on_piece(std::size_t index, const streams::Event& event) {
  Stream& stream = streams_[index];
  const auto* gap = std::get_if<streams::Gap>(&event.what);
  const bool ends = std::holds_alternative<streams::Ending>(event.what) && !stream.ended;
  // What is held would otherwise be joined to pieces from beyond the damage.
  const bool breaks = gap != nullptr && gap->reason != "dropped" && !stream.had_ended;
  if (!(ends || breaks) || !stream.decoder.finish_one(stream.sink)) return false;
  if (ends) consumer_->gap(index, {.reason = "cut", .is_counted = false});
  return true;
}

void Merger::pass_on(std::size_t index, const streams::Event& event, bool is_all) {
  Stream& stream = streams_[index];
  const bool is_for_pool = suits_pool(event);
  if (!is_for_pool) await_rendering();
  stream.time = event.time;
  stream.position = is_all ? event.next : event.at;
  if (is_all) stream.passed = {};
  if (!std::exchange(stream.started, true)) consumer_->start(index, event.at);
  if (stream.ended && std::holds_alternative<Frames>(event.what)) stream.has_late_records = true;
  while (pass_on_piece(index, event)) {
  }
  if (is_for_pool) {
    pool_.add(std::get<Frames>(event.what).bytes, stream.decoder);
  } else if (const auto* frames = std::get_if<Frames>(&event.what)) {
    stream.decoder.feed(frames->bytes, stream.sink);
  } else if (const auto* gap = std::get_if<streams::Gap>(&event.what)) {
    if (!stream.had_ended) consumer_->gap(index, *gap);
  } else if (const auto* ending = std::get_if<streams::Ending>(&event.what)) {
    if (!std::exchange(stream.ended, true)) consumer_->end(index, *ending);
  } else {
    consumer_->checkpoint(index, std::get<streams::Checkpoint>(event.what));
  }
}

streams::Event Merger::without_passed(streams::Event event, Stream& stream) {
  auto* frames = std::get_if<Frames>(&event.what);
  if (auto* gap = std::get_if<streams::Gap>(&event.what); gap != nullptr && gap->is_counted) {
    gap->missing = gap->missing - stream.passed;
  }
  // Its last frame is never among those that were passed.
  for (detail::Count left = stream.passed; frames != nullptr && left != detail::Count{};) {
    const records::Frame frame = records::Frame::parse(frames->bytes);
    if (frame.kind().holds == records::Kind::Holds::definition) stream.decoder.feed(frame.bytes(), stream.sink);
    frames->bytes.remove_prefix(frame.bytes().size());
    left = left - frame.count();
  }
  stream.skips = false;
  return event;
}

void Merger::push(const streams::Event& given) {
  const std::size_t index = indexes_.at(given.key);
  if (streams_[index].has_stopped) return;
  const streams::Event event = streams_[index].skips ? without_passed(given, streams_[index]) : given;
  if (streams_.size() == 1 && !options_.by_frame && !options_.latest) return pass_on(index, event);
  std::list<Queued>& queued = streams_[index].queued;
  const auto* frames = std::get_if<Frames>(&event.what);
  queued.push_back({event, frames != nullptr ? std::string(frames->bytes) : ""});
  queued_bytes_ += sizeof(Queued) + queued.back().frames.size();
  if (queued.size() == 1) fronts_.emplace(queued.front().time(), index);
  horizon_ = streams_.size() == 1 ? kEndOfTime : event.time;
}

bool Merger::pass_on_due() {
  if (fronts_.empty() || (fronts_.begin()->first > horizon_ && queued_bytes_ <= kMaxQueuedBytes)) return false;
  pass_on_earliest();
  return true;
}

void Merger::pass_on_earliest() {
  const std::size_t index = fronts_.begin()->second;
  std::list<Queued>& queued = streams_[index].queued;
  Queued& first = queued.front();
  if (options_.latest && !first.frames.empty() && first.time() > *options_.latest) return stop(index);
  if (pass_on_piece(index, first.event)) return;
  auto front = fronts_.extract(fronts_.begin());
  if (!first.frames.empty()) {
    const records::Frame frame = records::Frame::parse(std::string_view(first.frames).substr(first.passed));
    first.passed += frame.bytes().size();
    first.event.what = Frames{frame.bytes()};
    streams_[index].passed = streams_[index].passed + frame.count();
  }
  pass_on(index, first.event, first.passed == first.frames.size());
  if (first.passed == first.frames.size()) {
    queued_bytes_ -= sizeof(Queued) + first.frames.size();
    queued.pop_front();
  }
  if (queued.empty()) return;
  front.value().first = queued.front().time();
  fronts_.insert(std::move(front));
}

void Merger::stop(std::size_t index) {
  Stream& stream = streams_[index];
  if (!std::exchange(stream.started, true)) consumer_->start(index, stream.queued.front().event.at);
  for (const Queued& each : stream.queued) queued_bytes_ -= sizeof(Queued) + each.frames.size();
  stream.queued.clear();
  stream.has_stopped = true;
  fronts_.erase(fronts_.begin());
}

bool Merger::suits_pool(const streams::Event& event) const {
  return streams_.size() == 1 && std::holds_alternative<Frames>(event.what) &&
         event.next.before.records - event.at.before.records >= kMinToRender && consumer_->takes_joined_records();
}

void Merger::release() {
  await_rendering();
  while (!fronts_.empty()) pass_on_earliest();
}

void Merger::finish() {
  release();
  for (Stream& stream : streams_) stream.decoder.finish(stream.sink);
}

void Merger::resume(const std::vector<cursors::Place*>& places) {
  has_places_ = true;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    Stream& stream = streams_[i];
    stream.position = places[i]->position;
    stream.passed = places[i]->passed;
    stream.time = places[i]->time;
    stream.ended = stream.had_ended = places[i]->ended;
    stream.skips = stream.passed != detail::Count{};
    if (std::optional<std::string> pieces = cursors::take_state(places[i]->held, kPiecesStage)) {
      cursors::unpack(std::move(*pieces), stream.decoder.unfinished().bytes, stream.decoder.unfinished().by_writer);
    }
  }
}

std::vector<streams::Key> Merger::keep(cursors::HeldByStream held,
                                       const std::function<cursors::Place*(streams::Key)>& place_of) {
  std::vector<streams::Key> spent;
  for (const auto& [key, i] : indexes_) {
    Stream& stream = streams_[i];
    if (const auto& [bytes, by_writer] = stream.decoder.unfinished(); !by_writer.empty()) {
      held[i].push_back({std::string(kPiecesStage), cursors::pack(bytes, by_writer)});
    }
    cursors::Place* place = place_of(key);
    if (place != nullptr) {
      *place = {place->name, place->run, stream.position, stream.passed, stream.time, stream.ended, std::move(held[i])};
    }
    if (stream.is_retired && (place == nullptr || place->is_spent())) spent.push_back(key);
  }
  for (const streams::Key key : spent) forget(indexes_.at(key));
  retired_since_keep_ = 0;
  return spent;
}

void Merger::lose(streams::Key key, const streams::Gap& gap) {
  const std::size_t index = indexes_.at(key);
  const Stream& stream = streams_[index];
  pass_on(index, {key, stream.position, stream.position, stream.time, gap});
}

void Merger::end(streams::Key key, const streams::Ending& ending) {
  if (!indexes_.contains(key)) return;  // It has ended, and has been retired.
  const std::size_t index = indexes_.at(key);
  const Stream& stream = streams_[index];
  if (!stream.has_stopped) pass_on(index, {key, stream.position, stream.position, stream.time, ending});
}

}  // namespace perdix::client
