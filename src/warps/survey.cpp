#include "warps/survey.hpp"

#include <algorithm>
#include <set>

#include "records/decoder.hpp"

namespace perdix::warps {
namespace {

// A launch that logs again after this many others have counts as a new one.
constexpr std::size_t kMaxLaunches = 128;

std::string_view frames_of(const streams::Event& event) {
  const auto* frames = std::get_if<streams::Frames>(&event.what);
  return frames != nullptr ? frames->bytes : "";
}

void add_to(Group& group, const Range& range) {
  group.warps += range.count();
  Range* const last = group.ranges.empty() ? nullptr : &group.ranges.back();
  if (last != nullptr && last->warps == range.warps && last->last_block + 1 == range.first_block) {
    last->last_block = range.last_block;
  } else if (group.ranges.size() < Group::kMaxRanges) {
    group.ranges.push_back(range);
  }
}

std::map<Spot, Group> groups_of(const Launch& launch, const WarpMap& warps) {
  std::map<Spot, Group> groups;
  const u32 count = launch.warps_in_block();
  warps.for_each_run(launch.blocks(), [&](u64 first, u64 last, const WarpMap::Block& spots) {
    for (u32 warp = 0, taken = 0; warp < count; ++warp) {
      if (((taken >> warp) & 1) != 0) continue;
      u32 alike = 0;
      for (u32 other = warp; other < count; ++other) alike |= (spots[other] == spots[warp] ? 1U : 0U) << other;
      add_to(groups[spots[warp]], {first, last, alike});
      taken |= alike;
    }
  });
  return groups;
}

}  // namespace

std::optional<Survey::Origin> Survey::origin_of(const records::Frame& frame) const {
  const detail::FrameHeader& header = frame.header();
  if (!frame.kind().marks_progress || !frame.has(detail::kFromDevice) ||
      only_.value_or(header.launch) != header.launch) {
    return std::nullopt;
  }
  const auto [block, grid] = frame.origin();
  const Launch launch{header.launch, {grid.x, grid.y, grid.z}, frame.block_shape()};
  if (block.x >= grid.x || block.y >= grid.y || block.z >= grid.z || frame.warp() >= launch.warps_in_block() ||
      launch.warps_in_block() > kMaxWarpsInBlock) {
    throw records::Corrupt("a frame's warp lies outside its launch");
  }
  return Origin{launch, {((u64{block.z} * grid.y + block.y) * grid.x) + block.x, frame.warp()}};
}

void Survey::take(const streams::Event& event) {
  end_chunk_ = event.next.chunk;
  if (const auto* gap = std::get_if<streams::Gap>(&event.what)) note(*gap);
  records::for_each_frame(frames_of(event), [&](const records::Frame& frame) { take(frame, event.at); });
}

void Survey::note(const streams::Gap& gap) {
  if (gap.is_counted && gap.missing == streams::Count{}) return;
  streams::Gap& all = gaps_.try_emplace(gap.reason, streams::Gap{gap.reason}).first->second;
  all.missing = all.missing + gap.missing;
  all.is_counted = all.is_counted && gap.is_counted;
}

Survey::Followed& Survey::follow(const Launch& launch, streams::Position chunk, Spot spot) {
  if (const auto known = std::ranges::find(launches_, launch, &Followed::launch); known != launches_.end()) {
    launches_.splice(launches_.begin(), launches_, known);
    return *known;
  }
  if (launches_.size() == kMaxLaunches) {
    forget_warps(launches_.back());
    launches_.pop_back();
  }
  Followed& added = launches_.emplace_front(Followed{launch, chunk, spot, frames_});
  entries_ += WarpMap().entries();
  newest_ = &added;
  return added;
}

void Survey::forget_warps(Followed& followed) {
  if (followed.warps) entries_ -= followed.warps->entries();
  followed.warps.reset();
}

void Survey::take(const records::Frame& frame, streams::Position chunk) {
  if (frame.kind().holds == records::Kind::Holds::definition) sites_.define(frame);
  const std::optional<Origin> origin = origin_of(frame);
  if (!origin) return;
  ++frames_;
  const Spot spot = sites_.spot_of(frame);
  Followed& followed = follow(origin->launch, chunk, spot);
  followed.latest = frames_;

  bool has_come_back = false;
  if (followed.warps) {
    entries_ -= followed.warps->entries();
    has_come_back = followed.warps->set(origin->warp, spot) != kNever && spot == followed.first_spot && spot != kNoSite;
    entries_ += followed.warps->entries();
  }
  if (has_come_back && &followed != newest_) followed.began = frames_;
  if (has_come_back || followed.launch.number > newest_->launch.number) newest_ = &followed;
  for (auto oldest = launches_.rbegin(); entries_ > max_entries_; ++oldest) forget_warps(*oldest);
}

std::optional<streams::Position> Survey::start() const {
  if (newest_ == nullptr) return std::nullopt;
  if (newest_->warps) return newest_->start;
  throw Error("launch " + std::to_string(newest_->launch.number) + " logged from more than " +
              std::to_string(max_entries_) + " scattered runs of blocks; 'perdix cat --json' has each record's place");
}

bool Survey::review(const streams::Event& event) {
  if (event.at.chunk >= end_chunk_ || newest_ == nullptr || !newest_->warps) return false;
  const WarpMap& warps = *newest_->warps;
  records::for_each_frame(frames_of(event), [&](const records::Frame& frame) {
    const std::optional<Origin> origin = origin_of(frame);
    if (!origin || origin->launch != newest_->launch || frame.has(detail::kResumed)) return;
    const Spot spot = sites_.spot_of(frame);
    if (warps.at(origin->warp) != spot) return;
    Shown& shown = shown_[spot];
    shown.frame = frame.bytes();
    shown.order = ++frames_;
  });
  return event.next.chunk < end_chunk_;
}

std::optional<LastRecord> Survey::last_record(Spot spot) const {
  const auto shown = shown_.find(spot);
  if (shown == shown_.end()) return std::nullopt;
  std::optional<LastRecord> last;
  const records::Decoder::Sink keep = [&last](const records::Record& record) {
    last = {std::string(record.text), record.time, record.level, record.place.value_or(records::DevicePlace{})};
  };
  records::Decoder decoder(detail::kLargestFrame);
  decoder.feed(sites_.definition_of(records::Frame::parse(shown->second.frame)), keep);
  decoder.feed(shown->second.frame, keep);
  decoder.finish(keep);
  return last;
}

Report Survey::report() const {
  if (newest_ == nullptr || !newest_->warps) return {};
  std::map<Spot, Group> groups = groups_of(newest_->launch, *newest_->warps);
  std::vector<Spot> spots;
  for (auto& [spot, group] : groups) {
    group.has_logged = spot != kNever;
    group.site = sites_.site_at(spot);
    group.last = last_record(spot);
    spots.push_back(spot);
  }
  std::ranges::sort(spots, {}, [&](Spot spot) {
    return std::tuple(groups.at(spot).warps, shown_.contains(spot) ? shown_.at(spot).order : 0, spot);
  });

  Report report{newest_->launch};
  for (const Spot spot : spots) report.groups.push_back(std::move(groups.at(spot)));
  std::set<u32> others;
  for (const Followed& other : launches_) {
    if (other.latest > newest_->began && other.launch.number != newest_->launch.number)
      others.insert(other.launch.number);
  }
  report.other_launches.assign(others.begin(), others.end());
  return report;
}

}  // namespace perdix::warps
