#include "history/arrival.hpp"

#include <algorithm>
#include <chrono>

namespace perdix::history {
namespace {

// Daemons sync twice a second. So a hole is damage if the log has gone on for this long behind it.
constexpr u64 kSettlingTime = std::chrono::nanoseconds(std::chrono::seconds(20)).count();
constexpr u64 kFirstStretch = u64{64} << 10;
constexpr u64 kStretchGrowth = 8;

/// What the end of a segment holds.
struct Stretch {
  struct Hole {
    std::optional<u64> whole_before;
    std::optional<u64> time_after;
  };

  u64 start = 0;
  std::optional<u64> whole;  // Where its last batch ends.
  std::optional<u64> first_time;
  u64 last_time = 0;
  std::vector<Hole> holes;
};

Stretch read_stretch(SegmentReader& reader, u64 start, bool starts_batch, u64 size) {
  Stretch stretch{.start = start};
  if (starts_batch) stretch.whole = start;
  for (u64 offset = start; const auto chunk = reader.find(offset, size);) {
    const ChunkHeader& header = chunk->header;
    const bool skips = chunk->offset != offset && (starts_batch || offset != start);
    offset = chunk->offset + header.stride();
    const bool is_intact = offset <= size && reader.payload(*chunk);
    if ((skips || !is_intact) && (stretch.holes.empty() || stretch.holes.back().time_after)) {
      stretch.holes.push_back({stretch.whole});
    }
    if (!is_intact) continue;
    if (header.kind == ChunkKind::progress) stretch.whole = offset;
    if (!header.in_sequence()) continue;
    if (!stretch.first_time) stretch.first_time = header.time;
    stretch.last_time = std::max(stretch.last_time, header.time);
    if (!stretch.holes.empty() && !stretch.holes.back().time_after) stretch.holes.back().time_after = header.time;
  }
  return stretch;
}

/// Goes backwards through a log's last segments, as far as anything can still be on its way.
class FrontierSearch {
 public:
  FrontierSearch(const os::Path& root, const Log& summary, u32 whole_through, const std::vector<ListedFile>& files,
                 const Outlook& outlook)
      : root_(root), summary_(summary), whole_through_(whole_through), files_(files), outlook_(outlook) {}

  std::optional<Frontier> find() {
    const u32 last = std::max(summary_.last_segment, files_.empty() ? 0 : files_.back().number);
    const u32 first = std::max(summary_.expired_through + 1, outlook_.reached.value_or(Spot{}).segment);
    for (u32 number = last; number >= first && number != 0 && examine(number, number == last);) --number;
    return frontier_;
  }

 private:
  const ListedFile* listed(u32 number, FileKind kind) const {
    const auto found = std::ranges::find_if(files_, [&](const ListedFile& file) {
      return file.number == number && file.edition == 0 && file.kind == kind;
    });
    return found != files_.end() ? &*found : nullptr;
  }

  bool is_settled(std::optional<u64> time) const {
    return time && !outlook_.reached && latest_ - std::min(latest_, *time) > kSettlingTime;
  }

  /// False if no earlier segment matters.
  bool examine(u32 number, bool is_last) {
    const ListedFile* const plain = listed(number, FileKind::plain);
    // A compressed file is synced before it gets its name.
    if (plain == nullptr && listed(number, FileKind::compressed) != nullptr) return true;
    const bool is_recent =
        outlook_.reached || (plain != nullptr ? plain->is_recent : std::ranges::any_of(files_, &ListedFile::is_recent));
    const bool is_open = is_last && number > whole_through_ && listed(number, FileKind::index) == nullptr;
    if (!is_recent && !(is_open && outlook_.follows)) return false;

    // The index comes first, so that it does not tell of more than the segment had when that was read.
    const SegmentName name{root_, summary_.producer, number};
    std::optional<Seal> seal = read_seal(name);
    if (!seal && number <= whole_through_) seal = Seal{summary_.size_of(number), false};
    if (seal && seal->has_damage) return true;
    SegmentReader reader(name);
    const u64 size = reader.size();
    if (reader.has_failed() && !outlook_.follows) return false;

    const bool was_begun = outlook_.reached && outlook_.reached->segment == number;
    const u64 floor = was_begun ? outlook_.reached->offset : sizeof(SegmentHeader);
    for (u64 bytes = kFirstStretch;; bytes *= kStretchGrowth) {
      const u64 start = std::max(floor, (size - std::min(size, bytes)) / kChunkAlignment * kChunkAlignment);
      const Stretch stretch = read_stretch(reader, start, start == floor, size);
      latest_ = std::max(latest_, stretch.last_time);
      const auto hole = std::ranges::find_if(
          stretch.holes, [&](const Stretch::Hole& each) { return is_recent && !is_settled(each.time_after); });
      const std::optional<u64> whole = hole != stretch.holes.end() ? hole->whole_before : stretch.whole;
      const u64 read = read_ + std::max(size, start + kDiskBlockBytes) - start;
      const bool is_far_enough = !is_recent || is_settled(stretch.first_time) || read >= kMaxInFlight;
      if (!whole || (start != floor && !is_far_enough)) continue;
      const bool has_more = !is_last || seal || (hole != stretch.holes.end() && hole->time_after);
      if (!seal || *whole < seal->size) frontier_ = Frontier{{number, *whole}, has_more};
      read_ = read;
      return !is_far_enough;
    }
  }

  const os::Path& root_;
  const Log& summary_;
  u32 whole_through_;
  const std::vector<ListedFile>& files_;
  const Outlook& outlook_;
  std::optional<Frontier> frontier_;
  u64 latest_ = 0;  // Of the chunks' times.
  u64 read_ = 0;
};

}  // namespace

std::optional<Seal> read_seal(const SegmentName& name) {
  bool has_damage = false;
  const std::optional<u64> size = Index::visit_file(name, [&](const Index::Entry& entry, std::string_view /*payload*/) {
    has_damage = has_damage || entry.header.kind == ChunkKind::none;
  });
  return size ? std::optional(Seal{*size, has_damage}) : std::nullopt;
}

std::optional<Frontier> find_frontier(const os::Path& root, const Log& summary, u32 whole_through,
                                      const std::vector<ListedFile>& files, const Outlook& outlook) {
  return FrontierSearch(root, summary, whole_through, files, outlook).find();
}

}  // namespace perdix::history
