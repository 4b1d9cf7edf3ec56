#include "tiles/collector.hpp"

#include <algorithm>

namespace perdix::tiles {
namespace {

constexpr u32 kMaxThreadsInBlock = 1024;

}  // namespace

void Collector::take(const streams::Event& event) {
  if (const auto* gap = std::get_if<streams::Gap>(&event.what)) note(*gap);
  if (const auto* end = std::get_if<streams::Ending>(&event.what)) has_ended_well_ = !end->lost && end->reason.empty();
  if (const auto* frames = std::get_if<streams::Frames>(&event.what)) {
    records::for_each_frame(frames->bytes, [this](const records::Frame& frame) { take(frame); });
  }
}

void Collector::note(const streams::Gap& gap) {
  if (gap.reason == streams::kEarlyNotice || (gap.is_counted && gap.missing == streams::Count{})) return;
  streams::Gap& all = contents_.gaps.try_emplace(gap.reason, streams::Gap{gap.reason}).first->second;
  all.missing = all.missing + gap.missing;
  all.is_counted = all.is_counted && gap.is_counted;
  if (gaps_.empty() || gaps_.back().frames_before != frames_) gaps_.push_back({frames_});
}

void Collector::define(const records::Frame& frame) {
  if (formats_.contains(frame.format().id)) return;
  Defined defined{records::RecentFormats::parse(frame.only_record())};
  const std::string& text = defined.parsed->format.site().format;
  if (!LineFormat::resembles(text)) return;
  if (std::optional<LineFormat> line = LineFormat::parse(text)) {
    defined.line = std::make_shared<const LineFormat>(std::move(*line));
  }
  formats_.emplace(frame.format().id, std::move(defined));
}

Collector::Launch& Collector::launch_of(const records::Frame& frame) {
  const u32 number = frame.header().launch;
  const detail::PackedIndex grid = frame.origin().grid;
  const Index3 block = frame.block_shape();
  const u32 threads = block[0] * block[1] * block[2];
  if (threads > kMaxThreadsInBlock || frame.warp() * records::kMaxLanes >= threads) {
    throw records::Corrupt("a frame's warp lies outside its launch");
  }
  Launch*& launch = by_number_and_shapes_[{number, {grid.x, grid.y, grid.z}, block}];
  ++frames_;
  if (launch == nullptr) {
    launch = &launches_.emplace_back(Launch{{number, threads}, frames_, frames_, gaps_.size()});
  }
  launch->last_frame = frames_;
  if (!gaps_.empty() && gaps_.back().next_writer == nullptr) gaps_.back().next_writer = launch;
  return *launch;
}

void Collector::take(const records::Frame& frame) {
  if (frame.kind().holds == records::Kind::Holds::definition) return define(frame);
  if (!frame.kind().marks_progress || !frame.has(detail::kFromDevice)) return;
  contents_.kernel_records += frame.count().records;
  Launch& launch = launch_of(frame);
  const auto format = frame.has(detail::kHasFormat) ? formats_.find(frame.format().id) : formats_.end();
  if (format == formats_.end()) return;
  // Only a record with a string is long enough to come in pieces.
  if (!format->second.line || frame.has(detail::kUnfinished | detail::kResumed)) {
    return note_unreadable(format->second, frame.count().records);
  }
  take_lines(frame, format->second, launch.lines);
}

void Collector::take_lines(const records::Frame& frame, const Defined& format, LaunchLines& launch) {
  const std::string& label = format.line->operand().label;
  const std::size_t use = std::ranges::find(launch.uses, format.line, &LaunchLines::Use::format) - launch.uses.begin();
  if (use == launch.uses.size()) {
    launch.uses.push_back({format.line});
    contents_.labels.insert(label);
    contents_.launches.insert(launch.number);
  }
  if (selection_.launch.value_or(launch.number) != launch.number) return;
  if (selection_.label && *selection_.label != label) return;

  auto series = launch.series.end();
  frame.for_each_record(scratch_, [&](u32 lane, std::string_view bytes) {
    const std::optional<LineFormat::Element> element = format.line->read(format.parsed->format.values(bytes));
    if (!element) return note_unreadable(format, 1);
    launch.uses[use].indexes |= element->index;
    if (selection_.program.value_or(element->program) != element->program) return;
    if (series == launch.series.end() || series->first.first != element->program) {
      series = launch.series.try_emplace({element->program, use}).first;
    }
    if (!add(series->second, *frame.place(lane), frame.block_shape(), *element)) note_unreadable(format, 1);
  });
}

bool Collector::add(Series& series, const records::DevicePlace& place, Index3 block_shape,
                    const LineFormat::Element& element) {
  const u64 block = std::ranges::find(series.blocks, place.block) - series.blocks.begin();
  u64 thread = block;
  for (std::size_t axis = block_shape.size(); axis-- != 0;) thread = (thread * block_shape[axis]) + place.thread[axis];
  if (thread >> Line::kThreadBits != 0) return false;
  if (block == series.blocks.size()) series.blocks.push_back(place.block);

  if (series.lines.empty()) {
    series.gaps_before_first = gaps_.size();
  } else if (series.gaps_before_last != gaps_.size()) {
    series.breaks.push_back(series.lines.size());
  }
  series.gaps_before_last = gaps_.size();
  series.lines.push_back({element.bits, element.index, thread});
  return true;
}

void Collector::note_unreadable(const Defined& format, u64 lines) {
  if (contents_.unreadable == 0) contents_.unreadable_format = format.parsed->format.site().format;
  contents_.unreadable += lines;
}

// A stream does not say when a launch begins or ends. One is taken to have ended when another begins after its last
// line, and a gap to be over once the launch that wrote next has written its last.
Integrity Collector::integrity_of(const Launch& launch) const {
  Integrity integrity;
  if (launch.gaps_before != 0) {
    if (gaps_[launch.gaps_before - 1].next_writer->last_frame >= launch.first_frame) return integrity;
    integrity.harmless_gaps = launch.gaps_before;
  }
  const auto next = std::ranges::upper_bound(launches_, launch.last_frame, {}, &Launch::first_frame);
  integrity.is_whole = next != launches_.end() ? next->gaps_before == launch.gaps_before
                                               : has_ended_well_ && gaps_.size() == launch.gaps_before;
  return integrity;
}

std::size_t Collector::for_each_tile(const TileSink& sink) {
  std::size_t count = 0;
  for (Launch& launch : launches_) {
    assemble(launch.lines, integrity_of(launch), [&](const Tile& tile) {
      if (selection_.print.value_or(tile.print) != tile.print) return;
      ++count;
      sink(tile);
    });
  }
  return count;
}

}  // namespace perdix::tiles
