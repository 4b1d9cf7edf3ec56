#pragma once

#include <string>
#include <vector>

#include "records/decoder.hpp"
#include "ring/frame_reader.hpp"
#include "ring/host_lanes.hpp"

namespace perdix::test {

using detail::u32;
using detail::u64;

constexpr u64 kForEver = u64{1} << 62;

/// A ring with its writers' side laid open, and its reader on a mapping of its own.
struct TestRing {
  explicit TestRing(u64 capacity, u64 patience = kForEver, u32 index = 0)
      : pages(ring::Pages::create(1, index, capacity)) {
    control.prepare(pages.view(), patience);
  }

  detail::Route route(u32 stream = 1) { return {detail::places_of(pages.view()), &control, &slots[stream], stream}; }
  ring::FrameReader new_reader(u64 stored = 0) const {
    return ring::FrameReader(ring::Pages::adopt(pages.file()), stored);
  }

  bool write(std::string_view text, detail::FrameKind kind = detail::FrameKind::text) {
    return detail::write_records(lanes, route(), {kind, detail::FrameTraits::tags_of(Level::info, Role::none)}, 1,
                                 detail::Bytes{text.data(), text.size()});
  }

  /// Takes a ticket and never commits it.
  void make_hole() { detail::reserve<detail::Asking::urgently>(lanes, route(), {2 * detail::kBlockBytes}); }

  /// Passes on what is committed, up to a ringful, and releases it. False if there was nothing.
  bool drain(const records::Decoder::Sink& sink) {
    const u64 start = reader.position();
    while (reader.ready()) {
      const records::Frame frame = reader.peek(buffer.data());
      reader.advance();
      ++frames;
      last_dropped = frame.dropped();
      decoder.feed(frame.bytes(), sink);
    }
    reader.release();
    return reader.position() != start;
  }

  std::vector<std::string> drain() {
    std::vector<std::string> texts;
    drain([&](const records::Record& record) { texts.emplace_back(record.text); });
    return texts;
  }

  detail::RingControl control{};
  detail::StreamSlot slots[4]{};
  ring::Pages pages;
  os::Fd event = os::make_event();
  os::Fd drop_event = os::make_event();
  ring::HostLanes lanes{pages.view(), event.get(), drop_event.get()};
  ring::FrameReader reader = new_reader();
  records::Decoder decoder{std::size_t{1} << 30};
  std::vector<char> buffer = std::vector<char>(detail::kLargestFrame);
  u64 frames = 0;
  ring::Count last_dropped{};
};

}  // namespace perdix::test
