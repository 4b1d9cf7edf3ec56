#include "overview/board.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "streams/name.hpp"
#include "text/sanitizer.hpp"

namespace perdix::overview {
namespace {

constexpr std::size_t kRateTicks = 3;
constexpr std::uint64_t kMinEarlierBytes = 1024;

std::shared_ptr<const Source> source_of(const streams::Info& info) {
  const auto host = info.definition.labels.find("host");
  const bool is_in_name = !info.read_from.empty() && info.definition.name.starts_with(info.read_from + '/');
  return std::make_shared<Source>(
      Source{info.key, text::printable(info.title()),
             host == info.definition.labels.end() || is_in_name ? "" : text::printable(host->second)});
}

/// Without a rank that has an alarm, a later one would be named as the earliest.
bool is_notable(const Stream& stream) { return stream.info.attention || stream.first_alarm() != nullptr; }

/// Tokens that add no text leave several checkpoints at one place.
std::pair<std::uint64_t, Time> age_of(const streams::Checkpoint& checkpoint) {
  return {checkpoint.at, checkpoint.tokens ? checkpoint.tokens->last : 0};
}

}  // namespace

std::size_t pass_over(std::uint64_t& to_pass, std::size_t text_bytes, std::uint64_t stored_bytes) {
  const std::uint64_t passed = std::min(to_pass, stored_bytes);
  to_pass -= passed;
  if (text_bytes == stored_bytes) return passed;
  return passed != 0 && passed == stored_bytes ? text_bytes : 0;
}

void Meter::add(std::uint64_t bytes, Time time) {
  if (samples_.empty()) samples_.push_back({time, total_});
  total_ += bytes;
}

void Meter::tick(Time now) {
  if (samples_.empty()) return;
  const Sample first = samples_.front();
  const Time span = std::max(now - std::min(now, first.time), kSecond);
  rate_ = static_cast<double>(total_ - first.total) * kSecond / static_cast<double>(span);
  samples_.push_back({now, total_});
  if (samples_.size() > kRateTicks) samples_.erase(samples_.begin());
  if (total_ == first.total) samples_.clear();
}

Stream::Stream(const streams::Info& described, const Highlighter& highlighter, Timeline& timeline)
    : info(described), source(source_of(described)), lines(source, highlighter, timeline) {}

bool Stream::has_failed() const { return info.ending && is_failure(*info.ending); }

const streams::FirstAlarm* Stream::first_alarm() const {
  return info.checkpoint && info.checkpoint->first_alarm ? &*info.checkpoint->first_alarm : nullptr;
}

std::optional<Time> Stream::quiet_since() const { return streams::quiet_since(info, time); }

Board::Board(Options options, const Highlighter& highlighter, Time now)
    : options_(std::move(options)), highlighter_(highlighter), began_(now), timeline_(options_.timeline) {}

std::uint64_t Board::share_of(std::uint64_t of_each, std::uint64_t of_all, std::size_t streams) {
  return std::min(of_each, std::max<std::uint64_t>(of_all / std::max<std::size_t>(streams, 1), kMinEarlierBytes));
}

void Board::add(const streams::Info& info) {
  if (info.removed || streams_.contains(info.key)) return;
  auto stream = std::make_unique<Stream>(info, highlighter_, timeline_);
  stream->lines.mark_read(began_);
  if (info.checkpoint) stream->lines.expect(*info.checkpoint);
  // A run that came and went between two messages is announced as an earlier one, but was not asked for as such.
  const bool is_new = info.definition.opened > began_;
  const bool had_ended = info.ending && !is_new;
  stream->had_ended = had_ended;
  if (is_new && info.attention) note_news(info);
  const auto is_older_run = [&](const Stream* other) {
    return other->info.definition.name == info.definition.name && other->info.definition.run < info.definition.run &&
           (!other->info.superseded || other->info.definition.opened > began_) && (is_new || !info.superseded);
  };
  if (const auto old = std::ranges::find_if(order_, is_older_run); old != order_.end()) remove((*old)->info.key);

  const auto place = std::ranges::upper_bound(order_, stream->source->title, streams::natural_less,
                                              [](const Stream* other) -> auto& { return other->source->title; });
  order_.insert(place, stream.get());
  if (first_host_.empty()) first_host_ = stream->source->host;
  has_several_hosts_ = has_several_hosts_ || (!stream->source->host.empty() && stream->source->host != first_host_);
  streams_.emplace(info.key, std::move(stream));
  if (had_ended) {
    ++offered_;
    limit_earlier();
  }
}

void Board::update(const streams::Info& info) {
  Stream* const stream = find(info.key);
  if (stream == nullptr) return;
  if (info.attention && !stream->info.attention) note_news(info);
  stream->info.attention = info.attention;
  if (!stream->info.ending) stream->info.silent_since = info.silent_since;
  if (info.checkpoint) stream->info.checkpoint = info.checkpoint;
  reach(info.key, info.stored.records, info.updated);
  if (info.removed) remove(info.key);
}

void Board::reach(streams::Key key, std::uint64_t records, Time time) {
  Stream* const stream = find(key);
  if (stream == nullptr) return;
  stream->info.stored.records = std::max(stream->info.stored.records, records);
  stream->info.updated = std::max(stream->info.updated, time);
}

void Board::start(streams::Key key, std::uint64_t offset) {
  Stream* const stream = find(key);
  if (stream == nullptr) return;
  const std::uint64_t wanted = share_of(options_.earlier_bytes, options_.all_earlier_bytes, order_.size());
  const bool is_new = timeline_.is_merged() && stream->info.definition.opened > began_;
  const std::uint64_t stored = is_new ? 0 : stream->info.stored.bytes;
  const std::uint64_t first = std::max(offset, options_.first_byte.value_or(stored - std::min(stored, wanted)));
  landmarks_.pass(offset);
  stream->first_read = first;
  stream->to_pass = first - offset;
  stream->in_line = first > 0;
  stream->begins_late = first > 0 && options_.first_byte != 0;
}

void Board::write(streams::Key key, std::string_view bytes, Time time, Level level, Role role,
                  std::optional<std::uint64_t> stored) {
  Stream* const stream = find(key);
  if (stream == nullptr) return;
  stream->time = time;
  stream->info.updated = std::max(stream->info.updated, time);
  if (time > began_) stream->meter.add(bytes.size(), time);
  const std::uint64_t size = stored.value_or(bytes.size());
  const bool is_stored_as_text = size == bytes.size();
  const std::size_t passed = pass_over(stream->to_pass, bytes.size(), size);
  bytes.remove_prefix(passed);
  if (bytes.empty()) return landmarks_.pass(size);
  // Half a line, perhaps from the middle of an escape, would mislead. A record that is one line is likely to be whole.
  if (std::exchange(stream->in_line, false)) {
    const std::size_t end = bytes.find_first_of("\r\n");
    if (end != std::string_view::npos && (passed > 0 || end + 2 < bytes.size())) {
      bytes.remove_prefix(end + (bytes.substr(end).starts_with("\r\n") ? 2 : 1));
    }
  }
  if (timeline_.is_merged()) return stream->lines.write(bytes, time, level, role);
  if (is_stored_as_text) landmarks_.pass(size - bytes.size());
  write_between_landmarks(*stream, bytes, is_stored_as_text ? bytes.size() : size, level, role);
}

void Board::write_between_landmarks(Stream& stream, std::string_view bytes, std::uint64_t stored, Level level,
                                    Role role) {
  const bool can_split = stored == bytes.size();
  do {
    const std::string_view piece = can_split ? bytes.substr(0, landmarks_.room()) : bytes;
    bytes.remove_prefix(piece.size());
    stream.lines.write(piece, stream.time, level, role);
    if (!landmarks_.advance(can_split ? piece.size() : stored)) continue;
    stream.lines.flush();
    landmarks_.note();
  } while (!bytes.empty());
}

void Board::add_metrics(streams::Key key, std::span<const Metric> metrics) {
  if (Stream* const stream = find(key)) stream->trend.add(metrics, options_.metric);
}

void Board::gap(streams::Key key, const streams::Gap& gap) {
  Stream* const stream = find(key);
  if (stream == nullptr) return;
  const bool skipped = gap.reason == "skipped";
  if (gap.reason != "dropped" && gap.reason != streams::kEarlyNotice) {
    const bool was_unwanted = skipped && gap.missing.bytes <= stream->to_pass;
    stream->to_pass -= std::min<std::uint64_t>(stream->to_pass, gap.missing.bytes);
    if (!timeline_.is_merged() && timeline_.end() > 0) landmarks_.note();
    landmarks_.pass(gap.missing.bytes);
    if (was_unwanted) return;
    // What has expired is the stream's beginning, so there is nothing before it to go back to.
    if (gap.reason == "expired" && !timeline_.is_merged()) stream->begins_late = false;
    stream->lines.cut();
    stream->in_line = true;
  }
  if (skipped) {
    stream->meter.add(gap.missing.bytes, std::max(stream->time, began_));
    stream->has_unseen_gap = true;
  }
  stream->lines.note(skipped ? streams::counted(gap.missing.bytes, "byte") + " skipped; perdix cat has them"
                             : text::printable(describe(gap)),
                     skipped ? Concern::none : Concern::warning, true);
}

void Board::checkpoint(streams::Key key, const streams::Checkpoint& checkpoint) {
  Stream* const stream = find(key);
  if (stream == nullptr) return;
  stream->lines.checkpoint(checkpoint);
  std::optional<streams::Checkpoint>& latest = stream->info.checkpoint;
  if (!latest || age_of(*latest) <= age_of(checkpoint)) latest = checkpoint;
}

void Board::end(streams::Key key, const streams::Ending& ending) {
  Stream* const stream = find(key);
  if (stream == nullptr || stream->end_number != 0) return;
  // Those that end while they are watched come after all that had ended before, in the order of their ends.
  stream->end_number = stream->had_ended ? 1 : ++ends_;
  stream->info.ending = ending;
  stream->info.silent_since.reset();
  if (!stream->had_ended && stream->has_failed()) note_news(stream->info);
  stream->meter = {};
  stream->lines.finish();
  stream->lines.note(text::printable(describe(ending)), is_failure(ending) ? Concern::error : Concern::none, false);
  limit_ended();
}

void Board::flush() {
  for (Stream* const stream : order_) stream->lines.flush();
}

void Board::mark_read(streams::Key key, Time now) {
  Stream* const stream = find(key);
  if (stream == nullptr) return;
  stream->lines.mark_read(now);
  stream->has_unseen_gap = false;
  stream->info.attention = false;
}

void Board::tick(Time now) {
  for (Stream* const stream : order_) stream->meter.tick(now);
}

bool Board::has_rates() const {
  return std::ranges::any_of(order_, [](const Stream* stream) { return stream->meter.is_active(); });
}

Stream* Board::find(streams::Key key) {
  const auto found = streams_.find(key);
  return found == streams_.end() ? nullptr : found->second.get();
}

void Board::remove(streams::Key key) {
  Stream* const stream = find(key);
  stream->lines.finish();
  std::erase(order_, stream);
  streams_.erase(key);
}

void Board::limit_earlier() {
  std::vector<const Stream*> unflagged;
  std::ranges::copy_if(order_, std::back_inserter(unflagged),
                       [](const Stream* stream) { return stream->had_ended && !is_notable(*stream); });
  if (unflagged.size() <= options_.max_unflagged) return;
  remove(std::ranges::min(unflagged, {}, [](const Stream* stream) { return stream->info.updated; })->info.key);
  has_dropped_ = true;
}

void Board::limit_ended() {
  std::vector<const Stream*> ended;
  std::ranges::copy_if(order_, std::back_inserter(ended), [](const Stream* stream) { return stream->end_number != 0; });
  if (ended.size() <= options_.max_ended) return;
  const auto worth = [](const Stream* stream) {
    return std::tuple(is_notable(*stream), stream->has_failed(), stream->end_number, stream->info.updated);
  };
  remove(std::ranges::min(ended, {}, worth)->info.key);
  has_dropped_ = true;
}

}  // namespace perdix::overview
