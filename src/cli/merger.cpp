#include "cli/merger.hpp"

#include "cli/held.hpp"

namespace perdix::cli {

using streams::Frames;

detail::u64 Merger::Held::time() const {
  return frames.empty() ? event.time : ring::Frame::parse(std::string_view(frames).substr(passed)).header().time;
}

void Merger::add(const streams::Info& info) {
  await_rendering();
  const std::size_t index = unused_.empty() ? streams_.size() : unused_.back();
  if (!unused_.empty()) unused_.pop_back();
  indexes_[info.key] = index;
  const auto sink = [this, index](const ring::Record& record) { printer_.record(index, record); };
  put(streams_, index, Stream{.key = info.key, .sink = sink});
  printer_.add(index, info);
}

void Merger::retire(const std::vector<streams::Key>& keys) {
  await_rendering();
  for (const streams::Key key : keys) {
    const std::size_t index = indexes_.at(key);
    Stream& stream = streams_[index];
    if (!stream.held.empty()) release();
    if (stream.has_late_records) {
      stream.assembler.finish(stream.sink);
      printer_.end(index, {});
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

void Merger::pass_on(std::size_t index, const streams::Event& event, bool is_all) {
  Stream& stream = streams_[index];
  const bool is_for_pool = suits_pool(event);
  if (!is_for_pool) await_rendering();
  stream.time = event.time;
  stream.position = is_all ? event.next : event.at;
  if (is_all) stream.passed = {};
  if (!std::exchange(stream.started, true)) printer_.start(index, event.at);
  if (stream.ended && std::holds_alternative<Frames>(event.what)) stream.has_late_records = true;
  if (is_for_pool) {
    pool_.add(std::get<Frames>(event.what).bytes);
  } else if (const auto* frames = std::get_if<Frames>(&event.what)) {
    stream.assembler.feed(frames->bytes, stream.sink);
  } else if (const auto* gap = std::get_if<streams::Gap>(&event.what)) {
    if (stream.had_ended) return;
    // What was held would otherwise be joined to pieces from beyond the damage.
    if (gap->reason != "dropped") stream.assembler.finish(stream.sink);
    printer_.gap(index, *gap);
  } else if (const auto* ending = std::get_if<streams::Ending>(&event.what)) {
    if (std::exchange(stream.ended, true)) return;
    stream.assembler.finish([&](const ring::Record& record) {
      stream.sink(record);
      printer_.gap(index, {.reason = "cut", .is_counted = false});
    });
    printer_.end(index, *ending);
  } else {
    printer_.checkpoint(index, std::get<streams::Checkpoint>(event.what));
  }
}

streams::Event Merger::without_passed(streams::Event event, Stream& stream) {
  auto* frames = std::get_if<Frames>(&event.what);
  if (auto* gap = std::get_if<streams::Gap>(&event.what); gap != nullptr && gap->is_counted) {
    gap->missing = gap->missing - stream.passed;
  }
  // Its last frame is never among those that were passed.
  for (detail::Count left = stream.passed; frames != nullptr && left != detail::Count{};) {
    const ring::Frame frame = ring::Frame::parse(frames->bytes);
    if (frame.header().kind == ring::FrameKind::definition) stream.assembler.feed(frame.bytes(), stream.sink);
    frames->bytes.remove_prefix(frame.bytes().size());
    left = left - frame.count();
  }
  stream.skips = false;
  return event;
}

void Merger::push(const streams::Event& event) {
  const std::size_t index = indexes_.at(event.key);
  if (streams_[index].skips) {
    queue(index, without_passed(event, streams_[index]));
  } else {
    queue(index, event);
  }
}

void Merger::queue(std::size_t index, const streams::Event& event) {
  if (streams_.size() == 1) {
    pass_on(index, event);
    return;
  }
  std::list<Held>& held = streams_[index].held;
  const auto* frames = std::get_if<Frames>(&event.what);
  held.push_back({event, frames != nullptr ? std::string(frames->bytes) : ""});
  held_bytes_ += sizeof(Held) + held.back().frames.size();
  if (held.size() == 1) fronts_.emplace(held.front().time(), index);
  while (!fronts_.empty() && (fronts_.begin()->first <= event.time || held_bytes_ > kMaxHeldBytes)) pass_on_earliest();
}

void Merger::pass_on_earliest() {
  auto front = fronts_.extract(fronts_.begin());
  const std::size_t index = front.value().second;
  std::list<Held>& held = streams_[index].held;
  Held& first = held.front();
  if (!first.frames.empty()) {
    const ring::Frame frame = ring::Frame::parse(std::string_view(first.frames).substr(first.passed));
    first.passed += frame.bytes().size();
    first.event.what = Frames{frame.bytes()};
    streams_[index].passed = streams_[index].passed + frame.count();
  }
  pass_on(index, first.event, first.passed == first.frames.size());
  if (first.passed == first.frames.size()) {
    held_bytes_ -= sizeof(Held) + first.frames.size();
    held.pop_front();
  }
  if (held.empty()) return;
  front.value().first = held.front().time();
  fronts_.insert(std::move(front));
}

bool Merger::suits_pool(const streams::Event& event) const {
  return streams_.size() == 1 && std::holds_alternative<Frames>(event.what) &&
         event.next.before.records - event.at.before.records >= kMinToRender && printer_.takes_joined_records();
}

void Merger::release() {
  await_rendering();
  while (!fronts_.empty()) pass_on_earliest();
}

void Merger::finish() {
  release();
  for (Stream& stream : streams_) stream.assembler.finish(stream.sink);
}

void Merger::resume(const std::vector<cursors::Place*>& places) {
  has_places_ = true;
  HeldByStream held;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    Stream& stream = streams_[i];
    stream.position = places[i]->position;
    stream.passed = places[i]->passed;
    stream.time = places[i]->time;
    stream.ended = stream.had_ended = places[i]->ended;
    stream.skips = stream.passed != detail::Count{};
    take_back(held.emplace_back(std::move(places[i]->held)), "pieces", stream.assembler);
  }
  printer_.resume(held);
  for (std::size_t i = 0; i < streams_.size(); ++i) places[i]->held = std::move(held[i]);
}

std::vector<streams::Key> Merger::keep(const std::function<cursors::Place*(streams::Key)>& place_of) {
  HeldByStream held(streams_.size());
  printer_.keep(held);
  std::vector<streams::Key> spent;
  for (const auto& [key, i] : indexes_) {
    const Stream& stream = streams_[i];
    if (!stream.assembler.is_empty()) hold(held[i], "pieces", "", stream.assembler);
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
  pass_on(index, {key, stream.position, stream.position, stream.time, ending});
}

}  // namespace perdix::cli
