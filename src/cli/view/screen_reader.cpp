#include "cli/view/screen_reader.hpp"

namespace perdix::cli {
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

ScreenReader::ScreenReader(const streams::Info& job, Reach reach)
    : key_(job.key), subscription_(request_for(job, reach)) {}

bool ScreenReader::step() {
  const std::optional<protocol::Message> message = done_ ? std::nullopt : subscription_.poll();
  if (!message) return false;
  if (const auto* event = std::get_if<streams::Event>(&*message)) {
    if (event->key == key_) take(*event);
  } else if (const auto* info = std::get_if<streams::Info>(&*message)) {
    news_.flagged = news_.flagged || info->attention;
  } else if (const auto* update = std::get_if<protocol::Update>(&*message)) {
    news_.flagged = news_.flagged || update->info.attention;
  } else if (!std::holds_alternative<protocol::Begin>(*message)) {
    done_ = std::holds_alternative<protocol::Done>(*message);
    caught_up_ = has_caught_up_ = true;
  }
  return true;
}

void ScreenReader::take(const streams::Event& event) {
  caught_up_ = false;
  news_.changed = true;
  next_chunk_ = event.next.chunk;
  if (const auto* frames = std::get_if<streams::Frames>(&event.what)) {
    assembler_.feed(frames->bytes, [this](const ring::Record& record) { screen_.feed(record.text); });
    news_.bytes += frames->bytes.size();
  } else if (const auto* checkpoint = std::get_if<streams::Checkpoint>(&event.what)) {
    screen_.checkpoint(*checkpoint);
    news_.called = news_.called || (has_caught_up_ && checkpoint->calls > calls_);
    calls_ = checkpoint->calls;
  } else if (const auto* gap = std::get_if<streams::Gap>(&event.what)) {
    screen_.gap();
    ++gaps_;
    if (gap->reason != "skipped") news_.loss = *gap;
  } else {
    ending_ = std::get<streams::Ending>(event.what);
  }
}

void ScreenReader::adopt_screen(ScreenReader& other) {
  screen_ = std::move(other.screen_);
  news_.changed = true;
  if (other.news_.loss) news_.loss = other.news_.loss;
}

}  // namespace perdix::cli
