#include "views/screen_reader.hpp"

namespace perdix::views {
namespace {

constexpr detail::u64 kRecentBytes = detail::u64{128} << 10;
constexpr detail::u64 kMaxBehind = detail::u64{256} << 10;

protocol::Read request_for(const streams::Info& job, ScreenReader::Reach reach) {
  protocol::Read request{.patterns = {job.definition.name + "@" + std::to_string(job.definition.run)},
                         .single = true,
                         .follow = protocol::Follow::until_ended,
                         .screens = true};
  if (reach == ScreenReader::Reach::recent) {
    request.last_bytes = kRecentBytes;
    request.max_behind = kMaxBehind;
  }
  return request;
}

}  // namespace

ScreenReader::ScreenReader(const streams::Info& job, const client::Location& location, Reach reach,
                           terminal::Links* links)
    : key_(job.key), location_(location.of(job)), reader_(request_for(job, reach), location_), links_(links) {
  reader_.decode_into(*this, {.max_unfinished_bytes = 0});  // A job has one writer, so pieces need no joining.
}

bool ScreenReader::step() {
  const std::optional<protocol::Message> message = reader_.poll();
  if (!message) return false;
  if (const streams::Info* info = client::info_in(*message)) {
    news_.flagged = info->attention;
    news_.changed = std::exchange(silent_since_, info->silent_since) != info->silent_since || news_.changed;
  }
  if (const auto* event = std::get_if<streams::Event>(&*message)) {
    if (event->key != key_) return true;
    caught_up_ = false;
    news_.changed = news_.changed || !std::holds_alternative<streams::Frames>(event->what);
    next_chunk_ = event->next.chunk;
    if (const auto* frames = std::get_if<streams::Frames>(&event->what)) news_.bytes += frames->bytes.size();
  }
  caught_up_ = caught_up_ || reader_.is_caught_up();
  reader_.decode(*message);
  if (links_ != nullptr && reader_.has_caught_up()) screen_.keep_links_in(*links_);
  return true;
}

void ScreenReader::record(std::size_t /*stream*/, const records::Record& record) {
  const std::string_view bytes = echoes_.from_history(record.text);
  news_.changed = news_.changed || !bytes.empty();
  screen_.feed(bytes);
}

void ScreenReader::take_echo(const protocol::Echo& echo) {
  // Otherwise a checkpoint with the new size is still on its way.
  if (screen_.screen().size() != terminal::Size{echo.place.columns, echo.place.rows}) return;
  const std::string_view bytes = echoes_.from_holder(echo);
  news_.changed = news_.changed || !bytes.empty();
  screen_.feed(bytes);
}

void ScreenReader::checkpoint(std::size_t /*stream*/, const streams::Checkpoint& checkpoint) {
  screen_.checkpoint(checkpoint);
  echoes_.checkpoint(checkpoint);
  news_.called = news_.called || (reader_.has_caught_up() && checkpoint.calls > calls_);
  calls_ = checkpoint.calls;
}

void ScreenReader::gap(std::size_t /*stream*/, const streams::Gap& gap) {
  screen_.gap();
  echoes_.gap();
  ++gaps_;
  if (gap.reason != "skipped") news_.loss = gap;
}

void ScreenReader::adopt_screen(ScreenReader& other) {
  screen_ = std::move(other.screen_);
  if (links_ != nullptr) screen_.keep_links_in(*links_);
  echoes_.forget_echoes();
  news_.changed = true;
  if (other.news_.loss) news_.loss = other.news_.loss;
}

}  // namespace perdix::views
