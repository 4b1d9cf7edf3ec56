#include "parcels/parcel.hpp"

#include <xxhash.h>

#include <map>
#include <set>

#include "os/bytes.hpp"
#include "records/formats.hpp"
#include "records/frame.hpp"
#include "streams/name.hpp"
#include "streams/payload.hpp"

namespace perdix::parcels {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Preface, host, key, definition)

namespace {

using detail::Count;
using streams::Envelope;
using streams::Event;

constexpr std::size_t kLargestChunk = std::size_t{4} << 20;  // As in history.
constexpr std::size_t kLargestJson = std::size_t{2} << 20;
constexpr u64 kLargestCount = u64{1} << 62;  // So that no sum wraps.
constexpr u32 kLargestRun = u32{1} << 31;
constexpr int kLargestSide = 65535;

// Servers keep parcels, so these numbers never change.
constexpr detail::u16 kParcelVersion = 1;
constexpr detail::u16 kEventType = 9;
constexpr detail::u16 kPrefaceType = 27;

bool is_within(Count part, Count whole) { return part.records <= whole.records && part.bytes <= whole.bytes; }

void check_preface(const Preface& preface) {
  streams::check_name(preface.host, "host");
  streams::check_name(preface.definition.name);
  streams::check_labels(preface.definition.labels);
  if (preface.key.stream == 0) throw Error("a preface names no stream");
  if (preface.definition.run == 0 || preface.definition.run > kLargestRun)
    throw Error("a run's number is out of range");
  if (preface.definition.imported) throw Error("a stream has come over a bridge before");
}

Count count_frames(std::string_view frames) {
  if (frames.empty() || frames.size() > kLargestChunk) throw Error("a chunk of frames is empty or too long");
  Count count{};
  std::set<u64> formats;
  records::for_each_frame(frames, [&](const records::Frame& frame) {
    if (!frame.kind().is_in_history) throw Error("a frame is of a kind that history does not have");
    if (frame.kind().holds == records::Kind::Holds::definition) {
      records::RecentFormats::parse(frame.only_record());
      formats.insert(frame.format().id);
    } else if (frame.kind().has_format && !formats.contains(frame.format().id)) {
      throw Error("a chunk uses a format that it has not defined");
    }
    count = count + frame.count();
  });
  if (!is_within(count, {~u32{0}, ~u32{0}})) throw Error("a chunk counts for too much");
  return count;
}

void check_gap(const streams::Gap& gap, u64 chunks, Count passed) {
  if (gap.reason == "dropped") {
    if (chunks != 1 || passed != Count{}) throw Error("dropped records take up room in their stream");
    if (!is_within(gap.missing, {kLargestCount, kLargestCount})) throw Error("a gap is too large");
  } else if (gap.reason != "expired" && gap.reason != "damaged") {
    throw Error("a gap has an unknown reason");
  }
}

void check_event(const Event& event) {
  if (event.at.chunk >= event.next.chunk || !is_within(event.at.before, event.next.before)) {
    throw Error("an event does not end after it begins");
  }
  if (event.next.chunk > kLargestCount || !is_within(event.next.before, {kLargestCount, kLargestCount})) {
    throw Error("an event lies too far into its stream");
  }
  const Count passed = event.next.before - event.at.before;
  if (const auto* gap = std::get_if<streams::Gap>(&event.what))
    return check_gap(*gap, event.next.chunk - event.at.chunk, passed);

  if (event.next.chunk != event.at.chunk + 1) throw Error("an event that is no gap takes several chunks");
  const auto* frames = std::get_if<streams::Frames>(&event.what);
  if (passed != (frames != nullptr ? count_frames(frames->bytes) : Count{})) {
    throw Error("an event's positions do not go with what it holds");
  }
  if (const auto* checkpoint = std::get_if<streams::Checkpoint>(&event.what)) {
    for (const int side : {checkpoint->columns, checkpoint->rows}) {
      if (side < 0 || side > kLargestSide) throw Error("a terminal's size is out of range");
    }
  }
}

}  // namespace

void encode(const Preface& preface, std::string& out) {
  streams::append_message(kParcelVersion, kPrefaceType, preface, out);
}
void encode(const Event& event, std::string& out) { streams::append_message(kParcelVersion, kEventType, event, out); }

Parcel parse(std::string_view bytes) {
  Parcel parcel;
  std::map<streams::Key, std::size_t> latest;
  while (!bytes.empty()) {
    if (bytes.size() < sizeof(Envelope)) throw Error("a parcel ends in the middle of an envelope");
    const auto envelope = os::load<Envelope>(bytes);
    bytes.remove_prefix(sizeof envelope);
    if (envelope.size > bytes.size()) throw Error("a parcel ends in the middle of a message");
    if (envelope.version != kParcelVersion) throw Error("a message in a parcel is of an unknown version");
    const std::string_view payload = bytes.substr(0, envelope.size);
    bytes.remove_prefix(envelope.size);

    std::optional<Event> event;
    if (envelope.type == kEventType) event = streams::parse_payload<Event>(payload);
    const bool has_frames = event && std::holds_alternative<streams::Frames>(event->what);
    if (!has_frames && envelope.size > kLargestJson) throw Error("a message in a parcel is too long");
    if (envelope.type == kPrefaceType) {
      const Preface& preface = parcel.prefaces.emplace_back(streams::parse_payload<Preface>(payload));
      check_preface(preface);
      latest[preface.key] = parcel.prefaces.size() - 1;
      continue;
    }
    if (!event) throw Error("a parcel has a message that is neither a preface nor an event");
    const auto preface = latest.find(event->key);
    if (preface == latest.end()) throw Error("an event comes before its stream's preface");
    check_event(*event);
    parcel.entries.push_back({preface->second, std::move(*event)});
  }
  return parcel;
}

std::string local_name(const Preface& preface) {
  std::string name = preface.host + "/" + preface.definition.name;
  if (name.size() <= streams::kLongestName) return name;
  return streams::numbered_name(name, static_cast<u32>(XXH3_64bits(name.data(), name.size())));
}

u64 local_producer(const Preface& preface) {
  return XXH3_64bits_withSeed(preface.host.data(), preface.host.size(), preface.key.producer);
}

}  // namespace perdix::parcels
