#include "cli/merger.hpp"

namespace perdix::cli {

using streams::Frames;

detail::u64 Merger::Held::time() const {
  return frames.empty() ? event.time : ring::Frame::parse(std::string_view(frames).substr(passed)).header().time;
}

void Merger::add(const streams::Info& info) {
  const std::size_t index = streams_.size();
  indexes_[info.key] = index;
  streams_.emplace_back().sink = [this, index](const ring::Record& record) { printer_.record(index, record); };
  printer_.add(info);
}

void Merger::pass_on(std::size_t index, const streams::Event& event) {
  Stream& stream = streams_[index];
  if (!std::exchange(stream.started, true)) printer_.start(index, event.at);
  if (const auto* frames = std::get_if<Frames>(&event.what)) {
    stream.assembler.feed(frames->bytes, stream.sink);
  } else if (const auto* gap = std::get_if<streams::Gap>(&event.what)) {
    // What was held would otherwise be joined to pieces from beyond the damage.
    if (gap->reason != "dropped") stream.assembler.finish(stream.sink);
    printer_.gap(index, *gap);
  } else if (const auto* ending = std::get_if<streams::Ending>(&event.what)) {
    stream.assembler.finish(stream.sink);
    printer_.end(index, *ending);
  } else {
    printer_.checkpoint(index, std::get<streams::Checkpoint>(event.what));
  }
}

void Merger::push(const streams::Event& event) {
  const std::size_t index = indexes_.at(event.key);
  if (streams_.size() == 1) {
    pass_on(index, event);
    return;
  }
  std::list<Held>& held = streams_[index].held;
  const auto* frames = std::get_if<Frames>(&event.what);
  held.push_back({event, frames != nullptr ? std::string(frames->bytes) : ""});
  held_bytes_ += sizeof(Held) + held.back().frames.size();
  if (held.size() == 1) fronts_.emplace(held.front().time(), index);
  while (!fronts_.empty() && (fronts_.begin()->first <= event.time || held_bytes_ > kMostHeldBytes)) pass_on_earliest();
}

void Merger::pass_on_earliest() {
  auto front = fronts_.extract(fronts_.begin());
  const std::size_t index = front.value().second;
  std::list<Held>& held = streams_[index].held;
  Held& first = held.front();
  if (!first.frames.empty()) {
    const std::string_view frame = ring::Frame::parse(std::string_view(first.frames).substr(first.passed)).bytes();
    first.passed += frame.size();
    first.event.what = Frames{frame};
  }
  pass_on(index, first.event);
  if (first.passed == first.frames.size()) {
    held_bytes_ -= sizeof(Held) + first.frames.size();
    held.pop_front();
  }
  if (held.empty()) return;
  front.value().first = held.front().time();
  fronts_.insert(std::move(front));
}

void Merger::release() {
  while (!fronts_.empty()) pass_on_earliest();
}

void Merger::finish() {
  release();
  for (Stream& stream : streams_) stream.assembler.finish(stream.sink);
}

}  // namespace perdix::cli
