#include "ring/assembler.hpp"

#include "format/arrays.hpp"
#include "os/bytes.hpp"

namespace perdix::ring {
namespace {

constexpr std::size_t kBytesForEachHeld = 256;
constexpr u32 kKindShift = 8;

/// Makes the text of a whole record whose `text` is still what was written.
void render(Record& record, FrameKind kind, const ParsedFormat* parsed) {
  thread_local std::string scratch;
  if (parsed != nullptr) record.text = parsed->format.render(record.text, scratch);
  if (kind == FrameKind::arrays) record.text = format::render_arrays(record.text, scratch);
}

std::shared_ptr<const format::Site> site_of(const std::shared_ptr<const ParsedFormat>& parsed) {
  return {parsed, &parsed->format.site()};
}

}  // namespace

void Assembler::feed(std::string_view frames, const Sink& sink) {
  while (!frames.empty()) {
    const Frame frame = Frame::parse(frames);
    if (frame.header().kind == FrameKind::definition) {
      formats_.define(frame.format().id, frame.only_record());
    } else {
      feed_records(frame, sink);
    }
    frames.remove_prefix(frame.bytes().size());
  }
}

void Assembler::feed_records(const Frame& frame, const Sink& sink) {
  thread_local std::string scratch;  // Shared, since a reader has an Assembler for each of thousands of streams.
  const detail::FrameHeader& header = frame.header();
  Record record{{}, header.time, header.level, header.role};
  std::shared_ptr<const ParsedFormat> parsed;
  if (header.kind == FrameKind::formatted) {
    parsed = formats_.find(frame.format().id);
    if (!parsed) throw Corrupt("a frame's format has not been defined");
    record.site = site_of(parsed);
  }
  if (header.kind == FrameKind::token) record.token = header.launch;

  const u64 format_bytes = parsed && !frame.has(detail::kUnfinished) ? frame.format().text_bytes : 0;
  const bool are_whole = held_.empty() && !frame.has(detail::kUnfinished) && !frame.has(detail::kResumed);
  frame.for_each_record(scratch, [&](u32 lane, std::string_view text) {
    record.text = text;
    record.stored_bytes = text.size() + format_bytes;
    record.place = frame.place(lane);
    if (!are_whole && take_piece(frame, lane, record, parsed.get(), sink)) return;
    render(record, header.kind, parsed.get());
    sink(record);
  });
}

bool Assembler::take_piece(const Frame& frame, u32 lane, const Record& record, const ParsedFormat* parsed,
                           const Sink& sink) {
  const detail::FrameHeader& header = frame.header();
  const u32 kind = static_cast<u32>(header.kind) - static_cast<u32>(FrameKind::text);
  const Writer writer{{header.stream, header.launch, header.thread, lane | kind << kKindShift},
                      record.place ? record.place->block : Index3{}};
  auto held = held_.find(writer);
  if (held != held_.end() && !frame.has(detail::kResumed)) {
    pass_on(held, sink);  // The rest of that record was dropped.
    held = held_.end();
  }
  if (held == held_.end()) {
    if (frame.has(detail::kResumed) && header.kind != FrameKind::text) {
      pass_on_rest(record, header.kind, sink);
      return true;
    }
    if (!frame.has(detail::kUnfinished)) return false;
    held = held_.try_emplace(writer).first;
    if (parsed != nullptr) {
      held->second.text.append(os::bytes_of(static_cast<u32>(parsed->definition.size()))).append(parsed->definition);
      held_bytes_ += held->second.text.size();
    }
  }
  const u64 earlier_bytes = std::exchange(held->second.record, record).stored_bytes;
  held->second.record.stored_bytes += earlier_bytes;
  held->second.text += record.text;
  held_bytes_ += record.text.size();
  // Even an empty piece takes memory, though no true writer makes one.
  const bool is_full = held_bytes_ >= limit_ || held_.size() > kMaxLanes + limit_ / kBytesForEachHeld;
  if (!frame.has(detail::kUnfinished) || is_full) pass_on(held, sink);
  return true;
}

/// Of a piece whose start is not at hand, only a formatted record's strings can be read.
void Assembler::pass_on_rest(Record record, FrameKind kind, const Sink& sink) {
  std::string strings(kind == FrameKind::formatted ? record.text : "");
  std::erase(strings, '\0');
  record.text = strings;
  sink(record);
}

void Assembler::pass_on(std::map<Writer, Held>::iterator held, const Sink& sink) {
  const auto kind = static_cast<FrameKind>((held->first.first[3] >> kKindShift) + static_cast<u32>(FrameKind::text));
  Held taken = std::move(held->second);
  held_.erase(held);
  held_bytes_ -= taken.text.size();
  std::string_view& text = taken.record.text = taken.text;
  std::shared_ptr<const ParsedFormat> parsed;
  if (kind == FrameKind::formatted && text.size() >= sizeof(u32)) {
    parsed = RecentFormats::parse(text.substr(sizeof(u32), os::load<u32>(text)));
    text.remove_prefix(sizeof(u32) + parsed->definition.size());
    taken.record.site = site_of(parsed);
  }
  render(taken.record, kind, parsed.get());
  sink(taken.record);
}

void Assembler::finish(const Sink& sink) {
  while (!held_.empty()) finish_one(sink);
}

void Assembler::finish_one(const Sink& sink) {
  if (!held_.empty()) pass_on(held_.begin(), sink);
}

}  // namespace perdix::ring
