#include <optional>

#include "model/lanes.hpp"
#include "model/scenarios.hpp"
#include "records/decoder.hpp"
#include "ring/frame_reader.hpp"

// After the seam.
#include <perdix/detail/groups.hpp>
#include <perdix/detail/write_tokens.hpp>
#include <perdix/detail/write_values.hpp>

namespace perdix::model {
namespace {

using detail::Count;
using Kind = Traffic::Kind;

constexpr u32 kStream = 1;
constexpr u32 kEarlierStream = 2;
constexpr u32 kMaxRecords = 16;
constexpr u64 kFormat = 1;

/// Its first byte says whose it is. A token's is that byte alone.
std::string record_text(u32 writer, u32 record, u32 length) {
  length = std::max(length, 1U);
  std::string text(length, '\0');
  for (u32 i = 0; i < length; ++i) text[i] = static_cast<char>(writer * kMaxRecords + record + 7 * i);
  return text;
}

class TrafficScenario : public Scenario {
 public:
  explicit TrafficScenario(const Traffic& plan) : plan_(plan), ring_(new_ring(0, plan.capacity)) {
    Time::now = Time::kStart;
    name_words(&control_.room, 1, "room");
    name_words(&control_.head, 1, "head");
    name_words(&control_.limit, 1, "limit");
    name_words(&control_.refreshed_at, 1, "refreshed_at");
    name_words(&control_.defined[kFormat], 1, "defined");
    control_.prepare(ring_, plan.patience);
    for (const Traffic::Writer& writer : plan.writers) {
      for (const u32 length : writer.lengths) attempted_ = attempted_ + Count{1, length};
    }
    if (plan.start != Traffic::Start::empty) fill();
    if (plan.start == Traffic::Start::drained) drain();
  }

  void run(unsigned thread) override {
    if (thread == 0) return read();
    const u32 writer = thread - 1;
    const std::vector<unsigned>& lengths = plan_.writers[writer].lengths;
    for (u32 record = 0; record < lengths.size(); ++record) {
      const bool accepted = write(writer, record_text(writer, record, lengths[record]));
      accepted_.at(writer).push_back(accepted);
      require(accepted || plan_.start != Traffic::Start::drained, kNeedlessDrop);
      require(accepted || plan_.patience != Traffic::kForEver, "a writer that should wait gives up");
    }
    ++finished_;
  }

  void finish() override {
    decoder_.finish(keep_);
    require(reader_->position() == control_.head, "the reader stops short of the last ticket");
    require(control_.head + control_.room + ring_.max_frame() == control_.limit,
            "a claim is neither ticketed nor undone");
    require(delivered_ + slot_.dropped == attempted_, "delivered and dropped do not add up to attempted");
    require((ring_.header().has_dropped != 0) == (slot_.dropped.records != 0), "drops are not announced");
    require(max_drops_carried_ <= slot_.dropped.records, "a frame tells of drops that never were");
    for (u32 writer = 0; writer < plan_.writers.size(); ++writer) check_records_of(writer);
  }

 private:
  /// Leaves one block free. The first frames are the shortest, so that room comes back in small steps.
  void fill() {
    detail::StreamSlot slot{};
    const HostThread lanes(ring_, -1, -1);
    const std::string text(ring_.max_frame() - detail::kLongestHeader, 'f');
    while (control_.head + ring_.max_frame() <= ring_.capacity - detail::kBlockBytes) {
      detail::write_records(lanes, {places_, &control_, &slot, kEarlierStream}, {detail::FrameKind::text}, 1,
                            detail::Bytes{text.data(), control_.head < 3 * detail::kBlockBytes ? 1 : text.size()});
    }
  }

  template <class Lanes>
  bool write_in(const Lanes& group, const std::string& text) {
    const detail::Route route{places_, &control_, &slot_, kStream};
    const detail::FrameTraits traits{detail::FrameKind::text};
    if (plan_.kind == Kind::text) {
      return detail::write_records(group, route, traits, group.mask(), detail::Bytes{text.data(), text.size()});
    }
    if (plan_.kind == Kind::tokens) {
      return detail::write_tokens(group, {places_, &control_, &control_.gate, 0}, {&slot_, kStream, 0}, text.at(0));
    }
    alignas(detail::kCellBytes) std::array<u32, 16> words{};
    text.copy(reinterpret_cast<char*>(words.data()), sizeof words);
    const detail::ValuesView values{words.data(), nullptr, static_cast<u32>(text.size()), 0};
    alignas(detail::kCellBytes) static constexpr std::array<char, detail::kCellBytes> kDefinition{};
    const bool has_format = plan_.kind == Kind::formatted;
    const detail::FrameTraits held = has_format ? detail::formatted(traits) : traits;
    const detail::Format format = has_format ? detail::Format{kDefinition.data(), kFormat, 1} : detail::Format{};
    // A lane that is alone makes a single attempt first, as on a GPU.
    if (group.mask() == group.below() + 1 &&
        detail::write_held<detail::Asking::once>(group, route, held, format, values))
      return true;
    return detail::write_held(group, route, held, format, values);
  }

  bool write(u32 writer, const std::string& text) {
    if (plan_.side == Side::host) return write_in(HostThread(ring_, kReaderEvent, kDropEvent), text);
    const u32 group = plan_.writers[writer].group | 1U << writer;
    const WarpLane warp(meetings_, plan_.writers[writer].warp | group, writer);
    const auto key = [&] { return detail::GroupKey{group, 0}; };
    return detail::in_turns(warp, key, detail::kWarpLanes,
                            [&](const WarpLane& lanes) { return write_in(lanes, text); });
  }

  void read() {
    if (plan_.reading == Traffic::Reading::sleeping) {
      for (drain(); delivered_ != attempted_; drain()) {
        if (reader_->prepare_to_sleep()) await_reader_event();
      }
      return;
    }
    // The two are read past the model, so that knowing when to stop orders nothing.
    for (drain(); finished_ < plan_.writers.size() || reader_->position() != control_.head; drain()) yield();
  }

  void take(const records::Frame& frame) {
    if (frame.header().kind == detail::FrameKind::tokens) {
      return frame.for_each_token([this](const detail::TokenRecord& record) {
        ++delivered_.records;
        max_drops_carried_ = std::max<u64>(max_drops_carried_, record.dropped);
        keep(std::string(1, static_cast<char>(record.token)));
      });
    }
    delivered_ = delivered_ + frame.count();
    max_drops_carried_ = std::max(max_drops_carried_, frame.dropped().records);
    if (plan_.kind != Kind::formatted) {
      decoder_.feed(frame.bytes(), keep_);
    } else if (frame.header().kind == detail::FrameKind::definition) {
      is_defined_ = true;
    } else {
      require(is_defined_, "a record comes before its format's definition");
      std::string scratch;
      frame.for_each_record(scratch, [this](u32 /*lane*/, std::string_view values) { keep(values); });
    }
  }

  void keep(std::string_view text) {
    received_.at(static_cast<detail::u8>(text.at(0)) / kMaxRecords).emplace_back(text);
  }

  void drain() {
    while (reader_->ready()) {
      const records::Frame frame = reader_->peek(buffer_.data());
      reader_->advance();
      if (frame.header().stream != kEarlierStream) take(frame);
      if (plan_.reading == Traffic::Reading::replaced && choose(4) == 0) {
        const u64 stored = reader_->position();
        reader_.emplace(map_ring(0), stored);
      } else {
        reader_->release();
      }
    }
  }

  void check_records_of(u32 writer) const {
    const std::vector<std::string>& received = received_.at(writer);
    auto next = received.begin();
    for (u32 record = 0; record < accepted_.at(writer).size(); ++record) {
      const std::string text = record_text(writer, record, plan_.writers[writer].lengths[record]);
      if (accepted_.at(writer)[record]) {
        require(next != received.end() && *next == text, "an accepted record is missing, changed or out of order");
        ++next;
      } else if (next != received.end() && next->size() < text.size() && text.starts_with(*next)) {
        ++next;  // The pieces before the one that was dropped.
      }
    }
    require(next == received.end(), "a record arrives that was not accepted");
  }

  detail::RingControl control_{};
  detail::StreamSlot slot_{};
  const Traffic& plan_;
  detail::RingView ring_;
  detail::Places places_ = detail::places_of(ring_);
  Meetings meetings_;
  std::array<std::vector<bool>, kLanes> accepted_;
  Count attempted_{};
  u32 finished_ = 0;

  std::optional<ring::FrameReader> reader_{std::in_place, map_ring(0)};
  std::array<char, 256> buffer_{};
  records::Decoder decoder_{SIZE_MAX};
  std::array<std::vector<std::string>, kLanes> received_;
  records::Decoder::Sink keep_ = [this](const records::Record& record) { keep(record.text); };
  bool is_defined_ = false;
  Count delivered_{};
  u64 max_drops_carried_ = 0;
};

}  // namespace

Subject traffic(const Traffic& plan) {
  return {static_cast<unsigned>(plan.writers.size()) + 1, [plan] { return std::make_unique<TrafficScenario>(plan); }};
}

}  // namespace perdix::model
