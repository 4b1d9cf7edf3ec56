#include "views/board_follower.hpp"

namespace perdix::views {
namespace {

constexpr detail::u64 kFloodBytesRead = 2048;  // Of each chunk.
constexpr std::chrono::seconds kFloodTime{2};

}  // namespace

BoardFollower::BoardFollower(protocol::Read request, const client::Location& location,
                             std::shared_ptr<overview::Board> board)
    : board_(std::move(board)), reader_(std::move(request), location) {
  reader_.decode_into(*this);
}

bool BoardFollower::step() {
  const std::optional<protocol::Message> message = is_paused() ? std::nullopt : reader_.poll();
  if (!message) return false;
  if (const auto* event = std::get_if<streams::Event>(&*message)) {
    caught_up_ = false;
    note_flood(*event);
  }
  if (const auto* update = std::get_if<protocol::Update>(&*message)) board_->update(update->info);
  caught_up_ = caught_up_ || reader_.is_caught_up();
  reader_.decode(*message);
  if (reader_.is_caught_up()) board_->set_behind(false);
  if (is_paused()) board_->set_behind(true);
  return true;
}

void BoardFollower::note_flood(const streams::Event& event) {
  board_->reach(event.key, event.next.before.records, event.time);
  const auto* gap = std::get_if<streams::Gap>(&event.what);
  if (gap != nullptr && gap->reason == "skipped") floods_[event.key].until = os::Clock::now() + kFloodTime;
  const detail::u64 bytes = event.next.before.bytes - event.at.before.bytes;
  const auto flood = gap == nullptr && bytes > 2 * kFloodBytesRead ? floods_.find(event.key) : floods_.end();
  if (flood != floods_.end() && os::Clock::now() < flood->second.until) {
    reader_.merger().release();
    flood->second.to_skip = bytes - kFloodBytesRead;
    const overview::Stream* const stream = board_->find(event.key);
    flood->second.has_metrics = stream != nullptr && !stream->trend.empty();
  }
}

void BoardFollower::mark_skipped(streams::Key key) {
  const auto flood = floods_.find(key);
  if (flood == floods_.end() || flood->second.skipped == streams::Count{}) return;
  board_->gap(key, {"skipped", std::exchange(flood->second.skipped, {})});
}

void BoardFollower::gap(std::size_t stream, const streams::Gap& gap) {
  mark_skipped(keys_[stream]);
  board_->gap(keys_[stream], gap);
  overview::Stream* const shown = gap.reason == streams::kEarlyNotice ? nullptr : board_->find(keys_[stream]);
  if (shown != nullptr) shown->trend.add_gap();
}

void BoardFollower::end(std::size_t stream, const streams::Ending& ending) {
  mark_skipped(keys_[stream]);
  floods_.erase(keys_[stream]);
  board_->end(keys_[stream], ending);
}

void BoardFollower::add(std::size_t stream, const streams::Info& info) {
  client::put(keys_, stream, info.key);
  board_->add(info);
}

void BoardFollower::start(std::size_t stream, streams::Position position) {
  board_->start(keys_[stream], position.before.bytes);
}

void BoardFollower::record(std::size_t stream, const records::Record& record) {
  std::string_view text = record.text;
  detail::u64 stored = record.stored_bytes;
  if (const auto found = floods_.find(keys_[stream]); found != floods_.end() && found->second.to_skip != 0) {
    Flood& flood = found->second;
    text.remove_prefix(overview::pass_over(flood.to_skip, text.size(), stored));
    const detail::u64 skipped = text.empty() ? stored : record.text.size() - text.size();
    stored -= skipped;
    flood.skipped = flood.skipped + streams::Count{text.empty() ? 1U : 0U, skipped};
    if (flood.to_skip != 0) {
      // A sample of the values would leave spikes out. A flood with no metrics pays only for the records shown.
      if (flood.has_metrics) take_metrics(stream, record);
      return;
    }
    mark_skipped(keys_[stream]);
  }
  take_metrics(stream, record);
  board_->write(keys_[stream], text, record.time, record.level, record.role, stored);
}

void BoardFollower::take_metrics(std::size_t stream, const records::Record& record) {
  if (const std::vector<Metric> metrics = record.metrics(); !metrics.empty()) {
    board_->add_metrics(keys_[stream], metrics);
  }
}

void BoardFollower::checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) {
  board_->checkpoint(keys_[stream], checkpoint);
}

}  // namespace perdix::views
