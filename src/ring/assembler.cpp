#include "ring/assembler.hpp"

namespace perdix::ring {
namespace {

constexpr std::size_t kBytesForEachHeld = 256;

}  // namespace

void Assembler::feed(std::string_view frames, const Sink& sink) {
  thread_local std::string scratch;  // Shared, since a reader has an Assembler for each of thousands of streams.
  while (!frames.empty()) {
    const Frame frame = Frame::parse(frames);
    const detail::FrameHeader& header = frame.header();
    const bool plain = held_.empty() && !frame.has(detail::kUnfinished);
    frame.for_each_record(scratch, [&](u32 lane, std::string_view text) {
      const Record record{text, header.time, header.level, header.role, frame.place(lane)};
      if (plain) {
        sink(record);
      } else {
        add(frame, lane, record, sink);
      }
    });
    frames.remove_prefix(frame.bytes().size());
  }
}

void Assembler::add(const Frame& frame, u32 lane, const Record& record, const Sink& sink) {
  const detail::FrameHeader& header = frame.header();
  const Writer writer{{header.stream, header.launch, header.thread, lane},
                      record.place ? record.place->block : Index3{}};
  auto held = held_.find(writer);
  if (held != held_.end() && !frame.has(detail::kResumed)) {
    pass_on(held, sink);  // The rest of that record was dropped.
    held = held_.end();
  }
  if (held == held_.end()) {
    if (!frame.has(detail::kUnfinished)) {
      sink(record);
      return;
    }
    held = held_.try_emplace(writer).first;
  }
  held->second.record = record;
  held->second.text += record.text;
  held_bytes_ += record.text.size();
  // Even an empty piece takes memory, though no true writer makes one.
  const bool is_full = held_bytes_ >= limit_ || held_.size() > kMostLanes + limit_ / kBytesForEachHeld;
  if (!frame.has(detail::kUnfinished) || is_full) pass_on(held, sink);
}

void Assembler::pass_on(std::map<Writer, Held>::iterator held, const Sink& sink) {
  Held taken = std::move(held->second);
  held_.erase(held);
  held_bytes_ -= taken.text.size();
  taken.record.text = taken.text;
  sink(taken.record);
}

void Assembler::finish(const Sink& sink) {
  while (!held_.empty()) pass_on(held_.begin(), sink);
}

}  // namespace perdix::ring
