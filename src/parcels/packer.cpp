#include "parcels/packer.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "parcels/parcel.hpp"

namespace perdix::parcels {
namespace {

using streams::Ending;
using streams::Gap;
using streams::Position;

// A puller may be ahead of a pusher's cursor, so a loss that reaches to a stream's end must lie beyond any chunk.
constexpr u64 kBeyondAll = u64{1} << 60;
// An event's envelope and header, and any JSON that is not unusually long.
constexpr std::size_t kEventBytes = 1024;

Gap sum_of(const Gap& one, const Gap& other) {
  if (one.reason != other.reason) return {.reason = other.reason, .is_counted = false};
  return {one.reason, one.missing + other.missing, one.is_counted && other.is_counted};
}

Ending unknown_ending() { return {.lost = true, .reason = "it left its host's history before its end was pushed"}; }

Position after(Position position) { return {position.chunk + 1, position.before}; }

}  // namespace

Packer::Stream Packer::stream_for(const streams::Info& info, Position position) const {
  Stream stream{.key = info.key, .position = position};
  encode(Preface{host_, info.key, info.definition}, stream.preface);
  return stream;
}

void Packer::add(const streams::Info& stream, Position from) {
  const auto [found, is_new] = live_.try_emplace(stream.key, stream_for(stream, from));
  if (is_new && from.chunk == 0) put(found->second, nullptr);  // It shows before it has written anything.
}

void Packer::add_ended(const streams::Info& stream, Position end) {
  if (end.chunk == 0) return;
  Stream ended = stream_for(stream, end);
  ended.ending = stream.ending.value_or(Ending{});
  recall(std::move(ended));
}

void Packer::recall(Stream stream) {
  ended_.push_back(std::move(stream));
  if (ended_.size() > kMaxRecalled) ended_.pop_front();
}

void Packer::put(const Stream& stream, const streams::Event* event) {
  const auto* frames = event != nullptr ? std::get_if<streams::Frames>(&event->what) : nullptr;
  const std::size_t bytes = stream.preface.size() + kEventBytes + (frames != nullptr ? frames->bytes.size() : 0);
  if (open_.bytes.size() + bytes > aim_) close();
  if (open_.bytes.capacity() < open_.bytes.size() + bytes && bytes > aim_ / 16) open_.bytes.reserve(aim_);
  const auto [reached, is_first] = open_.reached.try_emplace(stream.key, Reached{stream.position});
  if (is_first) open_.bytes += stream.preface;
  if (event == nullptr) return;
  encode(*event, open_.bytes);
  reached->second = {event->next, std::holds_alternative<Ending>(event->what)};
}

void Packer::put_next(Stream& stream, Position next, u64 time, decltype(streams::Event::what) what) {
  const streams::Event event{stream.key, stream.position, next, time, std::move(what)};
  put(stream, &event);
  stream.position = next;
}

void Packer::add(const streams::Event& event) {
  const auto found = live_.find(event.key);
  if (found == live_.end()) return;
  Stream& stream = found->second;
  const auto* gap = std::get_if<Gap>(&event.what);
  if (gap != nullptr && event.at.chunk == event.next.chunk) {
    stream.pending = stream.pending ? sum_of(*stream.pending, *gap) : *gap;
    return;
  }
  // A follower is not given the chunk of a gap that it has been told of, or only the rest of its count.
  while (stream.pending && stream.position.chunk < event.at.chunk && stream.position.before == event.at.before) {
    const bool is_last = stream.position.chunk + 1 == event.at.chunk;
    put_next(stream, after(stream.position), event.time, is_last ? *stream.pending : Gap{"dropped"});
    if (is_last) stream.pending.reset();
  }
  stream.position = event.at;
  if (const auto* ending = std::get_if<Ending>(&event.what)) {
    // One with no time only says that the stream is gone.
    return end(stream, event.time != 0 ? *ending : unknown_ending(), event.time);
  }

  const std::optional<Gap> pending = std::exchange(stream.pending, std::nullopt);
  const bool adds_up = gap != nullptr && pending && pending->reason == "dropped" && gap->reason == "dropped";
  if (pending && gap == nullptr) stream.pending = pending;
  put_next(stream, event.next, event.time, adds_up ? sum_of(*pending, *gap) : event.what);
}

void Packer::lose(streams::Key key, const Gap& gap, u64 time) {
  Stream& stream = live_.at(key);
  if (!gap.is_counted || gap.missing != detail::Count{}) stream.pending = gap;
  end(stream, unknown_ending(), time);
}

void Packer::end(Stream& stream, const Ending& ending, u64 time) {
  if (const std::optional<Gap> pending = std::exchange(stream.pending, std::nullopt)) {
    const Position beyond{kBeyondAll, stream.position.before + pending->missing};
    put_next(stream, pending->reason == "expired" ? beyond : after(stream.position), time, *pending);
  }
  put_next(stream, after(stream.position), time, ending);
  stream.ending = ending;
  recall(std::move(live_.extract(stream.key).mapped()));
}

bool Packer::call_roll(u64 time) {
  close();
  const std::size_t first = closed_.size();
  const auto call = [&](const Stream& stream, bool has_ended) {
    const Position reached{stream.position.chunk - (has_ended ? 1 : 0), stream.position.before};
    const streams::Event all{stream.key, {}, reached, time, Gap{"expired", reached.before, reached.chunk < kBeyondAll}};
    put(stream, reached.chunk != 0 ? &all : nullptr);
    const streams::Event last{stream.key, reached, stream.position, time, stream.ending};
    if (has_ended) put(stream, &last);
  };
  for (const Stream& stream : ended_) call(stream, true);
  for (const auto& [key, stream] : live_) call(stream, false);
  close();

  const std::string name = host_ + '\0' + pusher_;
  for (std::size_t page = first; page < closed_.size(); ++page) {
    closed_[page].roll_call = std::max<u64>(1, XXH3_64bits_withSeed(name.data(), name.size(), page - first));
    closed_[page].reached.clear();
  }
  return closed_.size() != first;
}

void Packer::close() {
  if (!open_.reached.empty()) closed_.push_back(std::exchange(open_, {}));
}

Packer::Packed Packer::take() {
  if (closed_.empty()) close();
  Packed oldest = std::move(closed_.front());
  closed_.pop_front();
  return oldest;
}

}  // namespace perdix::parcels
