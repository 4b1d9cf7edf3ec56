#include "records/decoder.hpp"

namespace perdix::records {
namespace {

constexpr std::size_t kBytesForEachUnfinished = 256;
constexpr u32 kKindShift = 8;

// Shared, since a reader has a Decoder for each of thousands of streams.
thread_local std::string gathered_bytes;

/// Makes the text of a whole record, and passes it on.
void pass_on_whole(Record& record, bool makes_text, const Decoder::Sink& sink) {
  thread_local std::string scratch;
  record.text = record.kind->append_text == nullptr ? record.bytes : std::string_view();
  if (record.kind->append_text != nullptr && makes_text) {
    format::TextBuffer out(scratch);
    record.kind->append_text(record.bytes, record.format(), out);
    record.text = out.text();
  }
  sink(record);
}

/// Of a piece whose start is not at hand, only a formatted record's strings can be read.
void pass_on_rest(Record record, const Decoder::Sink& sink) {
  std::string strings(record.parsed ? record.bytes : "");
  std::erase(strings, '\0');
  record.text = strings;
  record.kind = nullptr;
  sink(record);
}

}  // namespace

std::optional<Record> Decoder::begin(const Frame& frame) {
  const detail::FrameHeader& header = frame.header();
  if (frame.kind().holds == Kind::Holds::definition) {
    formats_.define(frame.format().id, frame.only_record());
    return std::nullopt;
  }
  Record record{.time = header.time,
                .level = header.level,
                .role = header.role,
                .is_early = frame.has(detail::kEarly),
                .kind = &frame.kind()};
  if (record.kind->has_format) {
    record.parsed = formats_.find(frame.format().id);
    if (!record.parsed) throw Corrupt("a frame's format has not been defined");
  }
  if (header.kind == FrameKind::token) record.token = header.launch;
  return record;
}

void Decoder::feed(std::string_view frames, const Sink& sink) {
  for_each_frame(frames, [&](const Frame& frame) {
    std::optional<Record> record = begin(frame);
    if (!record) return;
    const u64 format_bytes = record->parsed && !frame.has(detail::kUnfinished) ? frame.format().text_bytes : 0;
    const bool are_whole = is_empty() && !frame.has(detail::kUnfinished | detail::kResumed);
    frame.for_each_record(gathered_bytes, [&](u32 lane, std::string_view bytes) {
      record->bytes = bytes;
      record->stored_bytes = bytes.size() + format_bytes;
      record->place = frame.place(lane);
      if (are_whole || !take_piece(frame, lane, *record, sink)) pass_on_whole(*record, makes_text_, sink);
    });
  });
}

void Decoder::append_text(const Frame& frame, format::TextBuffer& out) {
  const std::optional<Record> record = begin(frame);
  if (!record) return;
  frame.for_each_record(gathered_bytes, [&, append = record->kind->append_text](u32 /*lane*/, std::string_view bytes) {
    append != nullptr ? append(bytes, record->format(), out) : out.append(bytes);
  });
}

bool Decoder::take_piece(const Frame& frame, u32 lane, const Record& record, const Sink& sink) {
  const detail::FrameHeader& header = frame.header();
  const auto row = static_cast<u32>(header.kind) - static_cast<u32>(FrameKind::text);
  const Writer writer{{header.stream, header.launch, header.thread, lane | row << kKindShift},
                      record.place ? record.place->block : Index3{}};
  std::map<Writer, Pieces>& all = unfinished_.by_writer;
  auto held = all.find(writer);
  if (held != all.end() && !frame.has(detail::kResumed)) {
    pass_on(held, sink);  // The rest of that record was dropped.
    held = all.end();
  }
  if (held == all.end()) {
    if (frame.has(detail::kResumed) && record.kind->append_text != nullptr) {
      pass_on_rest(record, sink);
      return true;
    }
    if (!frame.has(detail::kUnfinished)) return false;
    held = all.try_emplace(writer).first;
    if (record.parsed) {
      const std::string& definition = record.parsed->definition;
      held->second.bytes.append(os::bytes_of(static_cast<u32>(definition.size()))).append(definition);
      unfinished_.bytes += held->second.bytes.size();
    }
  }
  const u64 earlier_bytes = std::exchange(held->second.last, record).stored_bytes;
  held->second.last.stored_bytes += earlier_bytes;
  held->second.bytes += record.bytes;
  unfinished_.bytes += record.bytes.size();
  // Even an empty piece takes memory, though no true writer makes one.
  const bool is_full = unfinished_.bytes >= limit_ || all.size() > kMaxLanes + limit_ / kBytesForEachUnfinished;
  if (!frame.has(detail::kUnfinished) || is_full) pass_on(held, sink);
  return true;
}

void Decoder::pass_on(std::map<Writer, Pieces>::iterator pieces, const Sink& sink) {
  const auto taken = unfinished_.by_writer.extract(pieces);
  unfinished_.bytes -= taken.mapped().bytes.size();
  Record& record = taken.mapped().last;
  record.kind = find_kind(static_cast<FrameKind>((taken.key().first[3] >> kKindShift) + 1));
  record.bytes = taken.mapped().bytes;
  if (record.kind->has_format) {
    record.parsed = RecentFormats::parse(record.bytes.substr(sizeof(u32), os::load<u32>(record.bytes)));
    record.bytes.remove_prefix(sizeof(u32) + record.parsed->definition.size());
  }
  pass_on_whole(record, makes_text_, sink);
}

void Decoder::finish(const Sink& sink) {
  while (finish_one(sink)) {
  }
}

bool Decoder::finish_one(const Sink& sink) {
  if (is_empty()) return false;
  pass_on(unfinished_.by_writer.begin(), sink);
  return true;
}

}  // namespace perdix::records
