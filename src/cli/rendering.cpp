#include "cli/rendering.hpp"

namespace perdix::cli {
namespace {

// Wide fields can make a chunk's text a thousand times its size.
constexpr std::size_t kMaxRenderedBytes = std::size_t{4} << 20;
constexpr std::size_t kLikelyGrowth = 4;

}  // namespace

void Rendering::make(std::string_view frames) noexcept {
  frames_ = rest_ = frames;
  definitions_.clear();
  joined_.clear();
  try {
    text_.reserve(kLikelyGrowth * frames.size());
    take_frames();
  } catch (const std::exception&) {
    return;  // The assembler meets the same fault, in its turn.
  }
}

void Rendering::take_frames() {
  using ring::FrameKind;
  ring::RecentFormats formats;
  std::shared_ptr<const ring::ParsedFormat> parsed;
  std::optional<detail::u64> parsed_id;
  std::string scratch;
  format::TextBuffer out(text_);
  while (!rest_.empty() && out.size() < kMaxRenderedBytes) {
    const ring::Frame frame = ring::Frame::parse(rest_);
    const FrameKind kind = frame.header().kind;
    if (frame.has(detail::kUnfinished | detail::kResumed)) return;
    if (kind == FrameKind::definition) {
      formats.define(frame.format().id, frame.only_record());
      definitions_ += frame.bytes();
      parsed_id.reset();
    } else if (kind == FrameKind::formatted) {
      if (const detail::u64 id = frame.format().id; std::exchange(parsed_id, id) != id) parsed = formats.find(id);
      if (!parsed) return;
      frame.for_each_record(scratch,
                            [&](auto /*lane*/, std::string_view record) { parsed->format.append(record, out); });
      note_end(frame.header(), out.size());
    } else if (kind == FrameKind::text || kind == FrameKind::token) {
      frame.for_each_record(scratch, [&](auto /*lane*/, std::string_view record) { out.append(record); });
      note_end(frame.header(), out.size());
    } else {
      return;
    }
    rest_.remove_prefix(frame.bytes().size());
  }
}

void Rendering::note_end(const detail::FrameHeader& header, std::size_t end) {
  if (joined_.empty() || joined_.back().level != header.level || joined_.back().role != header.role) {
    joined_.emplace_back();
  }
  joined_.back() = {end, header.time, header.level, header.role};
}

void Rendering::pass_on(ring::Assembler& assembler, const ring::Assembler::Sink& sink) const {
  // Any of these records may be the one that shows a held piece to have lost its rest.
  if (!assembler.is_empty()) return assembler.feed(frames_, sink);
  std::size_t begin = 0;
  for (const Joined& each : joined_) {
    sink({std::string_view(text_).substr(begin, each.end - begin), each.time, each.level, each.role});
    begin = each.end;
  }
  assembler.feed(definitions_, sink);
  assembler.feed(rest_, sink);
}

}  // namespace perdix::cli
