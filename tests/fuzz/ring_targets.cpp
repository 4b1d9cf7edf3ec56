// What a producer can put in its rings.
#include <deque>

#include "fuzz/target.hpp"
#include "records/decoder.hpp"
#include "ring/forged.hpp"
#include "ring/host_lanes.hpp"
#include "ring/ring_set.hpp"

namespace perdix::fuzz {
namespace {

using detail::FrameHeader;
using detail::FrameKind;
using detail::kCellBytes;
using detail::u32;
using detail::u64;

std::string in_cells(std::string bytes) {
  bytes.resize(detail::round_up(bytes.size(), kCellBytes));
  return bytes;
}

/// The records' cells in turn, as src/history/FORMAT.md has them.
std::string interleaved(const Strings& records) {
  std::string cells;
  for (std::size_t at = 0, before = SIZE_MAX; std::exchange(before, cells.size()) != cells.size(); at += kCellBytes) {
    for (const std::string& record : records) {
      if (at < record.size()) cells += in_cells(record.substr(at, kCellBytes));
    }
  }
  return cells;
}

std::string make_frame(const Strings& records, detail::u8 flags = 0, FrameKind kind = FrameKind::text) {
  std::string body(detail::header_bytes(flags) - sizeof(FrameHeader), '\1');
  const bool is_ragged = (flags & detail::kRagged) != 0;
  for (const std::string& record : is_ragged ? records : Strings())
    body += os::bytes_of(static_cast<u32>(record.size()));
  body = in_cells(body) + interleaved(records);
  const std::size_t padding = is_ragged ? 0 : in_cells(records.back()).size() - records.back().size();
  const FrameHeader header{.size = static_cast<u32>(sizeof header + body.size() - padding),
                           .stream = 1,
                           .lanes = (1U << records.size()) - 1,
                           .kind = kind,
                           .flags = flags};
  return std::string(os::bytes_of(header)) + body;
}

void check_frame(const records::Frame& frame) {
  std::string scratch;
  Strings records;
  u64 bytes = 0;
  u32 lanes = 0;
  frame.for_each_record(scratch, [&](u32 lane, std::string_view text) {
    records.emplace_back(text);
    bytes += text.size();
    lanes |= 1U << lane;
    require(frame.place(lane).has_value() == frame.has(detail::kFromDevice), "a GPU's record has a place");
  });
  if (frame.has(detail::kHasFormat)) bytes += frame.count().records * frame.format().text_bytes;
  if (frame.has(detail::kHasFormat) && frame.header().kind == FrameKind::definition) bytes = 0;
  require(lanes == frame.header().lanes && bytes == frame.count().bytes, "a frame's count is that of its records");
  require(frame.dropped() == detail::Count{} || frame.has(detail::kHasDrops), "only a frame with drops has any");

  // Padding may hold anything, so the records are compared under a mask.
  const std::string cells = interleaved(records);
  for (std::string& record : records) record.assign(record.size(), '\xff');
  const std::string mask = interleaved(records);
  require(cells.size() < frame.bytes().size(), "records lie within their frame");
  std::string body(frame.bytes().substr(frame.bytes().size() - cells.size()));
  for (std::size_t i = 0; i < body.size(); ++i) body[i] = static_cast<char>(body[i] & mask[i]);
  require_equal(body, cells, "a frame's records are its cells, undone");
}

void fuzz_frames(std::string_view input) {
  constexpr std::size_t kMaxHeld = 100;
  u64 given = 0;
  u64 passed_on = 0;
  const records::Decoder::Sink sink = [&](const records::Record& record) { passed_on += record.stored_bytes; };
  records::Decoder decoder(kMaxHeld);
  while (const auto frame = unless_refused([&] { return records::Frame::parse(input); })) {
    check_frame(*frame);
    // Padding may have a format, but it never leaves a ring.
    const bool is_padding = frame->header().kind == FrameKind::padding;
    if (!is_padding && unless_refused([&] { return decoder.feed(frame->bytes(), sink), true; })) {
      given += frame->count().bytes;
    }
    require(given - passed_on < kMaxHeld, "the decoder keeps to its limit");
    input.remove_prefix(frame->bytes().size());
  }
  decoder.finish(sink);
  require(passed_on == given, "the decoder passes every byte on, once");
}

Strings frame_seeds() {
  using namespace std::string_literals;
  const test::ForgedFormat format("is", "%d is %s\n");
  const std::string values = in_cells("\7\0\0\0\5\0\0\0"s);
  const std::string arrays = in_cells("\2\0\0\0\1\0\0\0{}\0\x08\1\2\0\0\0"s) + in_cells("\1\2");
  return {format.define() + format.print(1, values + "seven") + test::among_lanes(format.print(1, values + values), 2),
          format.define() + test::with_flags(format.print(1, values), detail::kUnfinished) +
              test::with_flags(format.print(1, "seven"), detail::kResumed),
          make_frame({arrays}, 0, FrameKind::arrays) +
              make_frame({arrays.substr(0, 16)}, detail::kUnfinished, FrameKind::arrays) +
              make_frame({arrays.substr(16)}, detail::kResumed, FrameKind::arrays),
          make_frame({"text"}, 0, FrameKind::token) + test::forged_tokens({{1, 2}, {3, 4}}),
          make_frame({"one record\n"}),
          make_frame({"a", "b", "c"}, detail::kFromDevice | detail::kHasDrops),
          make_frame({std::string(70, 'x'), std::string(70, 'y')}),
          make_frame({"", std::string(40, 'x'), "short"}, detail::kRagged),
          make_frame({"begun "}, detail::kUnfinished) + make_frame({"other"}, detail::kFromDevice) +
              make_frame({"ended"}, detail::kResumed)};
}

template <class Parse>
void check_round_trip(std::string_view payload, Parse parse) {
  const auto again = [&](std::string_view bytes) {
    const std::string frame = make_frame({std::string(bytes)}, 0, FrameKind::open);
    return ring::encode(parse(records::Frame::parse(frame)));
  };
  if (const auto encoded = unless_refused([&] { return again(payload); })) {
    require_equal(again(*encoded), *encoded, "a control frame is read as it was written");
    require(encoded->size() <= payload.size(), "a control frame says no more than it holds");
  }
}

void fuzz_control(std::string_view payload) {
  check_round_trip(payload, ring::parse_opening);
  check_round_trip(payload, ring::parse_ending);
  check_round_trip(payload, ring::parse_checkpoint);
  check_round_trip(payload, ring::parse_decoding);
  const std::string bytes = make_frame({std::string(payload)}, 0, FrameKind::drops);
  const records::Frame frame = records::Frame::parse(bytes);
  const auto drops = unless_refused([&] { return ring::parse_control<ring::Drops>(frame); });
  const auto barrier = unless_refused([&] { return ring::parse_control<ring::Barrier>(frame); });
  require((drops ? drops->ring : 0) < ring::kMaxRings && (barrier ? barrier->ring : 0) < ring::kMaxRings,
          "a control frame names a ring that can exist");
}

Strings control_seeds() {
  return {ring::encode(ring::Opening{"train/loss", {{"rank", "3"}, {"host", "a"}}, true, streams::Job::terminal}),
          ring::encode(streams::Ending{.reason = "why", .exit = 3}),
          ring::encode(streams::Checkpoint{.at = 9, .columns = 80, .rows = 24, .modes = "\x1b[H", .call = "done"}),
          ring::encode(streams::Tokens{.vocabulary = 5, .decoding = {.end_tokens = {2, 3}, .stop = {"</end>", "é"}}}),
          std::string(os::bytes_of(ring::Drops{1, {2, 3}})),
          std::string(os::bytes_of(ring::Barrier{1, 128}))};
}

/// A producer with a host's ring and a GPU's, which it writes to properly or scribbles on, and their reader.
class Session {
 public:
  enum Act : char { write, read, restart, barrier, hole, abandon, scribble_word, scribble_bytes, kActs };

  void run(Input input) {
    attach();
    while (!input.empty()) {
      const auto act = static_cast<Act>(input.number() % kActs);
      Side& side = sides_.at(input.number() % 2);
      is_honest_ = is_honest_ && act <= restart;
      switch (act) {
        case write: add(side, FrameKind::text, input.take(input.number())); break;
        case read: take_frames(input.number()); break;
        case restart: attach(); break;
        case barrier: add(side, FrameKind::barrier, input.take(sizeof(ring::Barrier))); break;
        case hole:
          detail::reserve<detail::Asking::urgently>(ring::HostLanes(side.pages.view(), -1, -1), side.route(),
                                                    {detail::kBlockBytes});
          break;
        case abandon: rings_.abandon(); break;
        default: scribble(side, act == scribble_word, input);
      }
    }
    const u64 max_frames = 2 * ring::kSmallestRing / detail::kBlockBytes;
    require(!take_frames(2 * max_frames), "rings that nobody writes to run dry");
    require(!is_honest_ || (sides_[0].unread.empty() && sides_[1].unread.empty()), "each record is read");
  }

  bool is_honest() const { return is_honest_; }

 private:
  struct Side {
    explicit Side(u32 index) : pages(ring::Pages::create(1, index, ring::kSmallestRing)) {
      control.prepare(pages.view(), 0);
    }
    detail::Route route() { return {detail::places_of(pages.view()), &control, &slot, 1}; }

    detail::RingControl control{};
    detail::StreamSlot slot{};
    ring::Pages pages;
    std::deque<std::string> unread;
  };

  void attach() {
    ring::Positions stored = rings_.positions();
    rings_.clear();
    for (u32 index = 0; index < sides_.size(); ++index) {
      rings_.add(ring::FrameReader(ring::Pages::adopt(sides_.at(index).pages.file()), stored[index]));
    }
  }

  static void add(Side& side, FrameKind kind, std::string_view text) {
    const ring::HostLanes lanes(side.pages.view(), -1, -1);
    detail::refresh_tail(side.route());
    const detail::Bytes record{text.data(), text.size()};
    if (detail::write_records<detail::Asking::urgently>(lanes, side.route(), {kind}, 1, record))
      side.unread.emplace_back(text);
  }

  static void scribble(Side& side, bool is_word, Input& input) {
    const detail::RingView ring = side.pages.view();
    const u64 place = input.number(2);
    if (is_word) {
      // The header's words, and then the commit words.
      const u64 header_words = sizeof(detail::RingHeader) / sizeof(u64);
      u64& word = place < header_words ? reinterpret_cast<u64*>(ring.pages)[place]
                                       : ring.commit_word(place * detail::kBlockBytes);
      word = input.number(8);
      return;
    }
    u64 position = place;
    for (const char byte : input.take(input.number())) *ring.at(position++) = byte;
  }

  /// False if they ran dry first.
  bool take_frames(u64 count) {
    static std::vector<char> buffer(detail::kLargestFrame);
    for (; count > 0; --count) {
      const u64 before = rings_.position();
      const auto taken = rings_.next(buffer.data());
      rings_.release();
      require(rings_.position() >= before + (taken ? detail::kBlockBytes : 0), "a reader only moves on");
      if (!taken) break;
      check_frame(taken->frame);
      require(taken->ring == 0 || taken->frame.header().kind < FrameKind::open, "a GPU's ring gives no control frame");
      if (!is_honest_) continue;
      std::deque<std::string>& unread = sides_.at(taken->ring).unread;
      require(!unread.empty() && taken->frame.only_record() == unread.front(), "records come once, in order");
      unread.pop_front();
    }
    rings_.prepare_to_sleep();
    return count == 0;
  }

  std::array<Side, 2> sides_{Side(0), Side(1)};
  ring::RingSet rings_;
  bool is_honest_ = true;
};

void fuzz_rings(std::string_view input) {
  Session session;
  try {
    session.run(Input(input));
  } catch (const records::Corrupt&) {
    require(!session.is_honest(), "an honest producer is never cut off");
  }
}

Strings ring_seeds() {
  const auto act = [](Session::Act what, char side, std::string_view rest = {}) {
    return std::string{what, side} + std::string(rest);
  };
  const std::string both = act(Session::write, 0, "\4host") + act(Session::write, 1, "\3gpu");
  std::string laps;
  for (int i = 0; i < 12; ++i)
    laps += act(Session::write, 0, "\xff" + std::string(255, 'x')) + act(Session::read, 0, "\1");
  const std::string last_barrier(os::bytes_of(ring::Barrier{1, ring::kAllThatIsLeft}));
  return {both + act(Session::read, 0, "\1") + act(Session::restart, 0) + both, laps,
          both + act(Session::barrier, 0, os::bytes_of(ring::Barrier{1, 256})) + both,
          act(Session::hole, 1) + both + act(Session::barrier, 0, last_barrier) + act(Session::hole, 0) + both +
              act(Session::abandon, 0),
          both + act(Session::scribble_word, 0, std::string("\1\1\0\1\0\0\0\0\0\0", 10)) +
              act(Session::scribble_bytes, 0, std::string("\x80\0\x30", 3) + make_frame({"scribbled"}))};
}

}  // namespace

Targets ring_targets() {
  const Strings words{make_frame({""}), make_frame({"a", "bb"}, detail::kRagged), std::string(8, '\xff')};
  return {{"frames", fuzz_frames, frame_seeds, words, 2048, 15000},
          {"control", fuzz_control, control_seeds, {"x1", "-0", std::string(1, '\0')}, 512, 3000},
          {"rings", fuzz_rings, ring_seeds, words, 4096, 1500}};
}

}  // namespace perdix::fuzz
