#include "daemon/drain/alarms.hpp"

#include "text/sanitizer.hpp"
#include "text/width.hpp"

namespace perdix::daemon {
namespace {

constexpr std::size_t kMaxAlarmColumns = 400;

}  // namespace

void Alarms::take(const records::Frame& frame, u64 time) {
  decoder_.feed(frame.bytes(), [&](const records::Record& record) {
    if (const std::optional<format::Alarm> alarm = record.alarm()) raise(frame.header().stream, *alarm, time);
  });
}

void Alarms::raise(u32 stream, const format::Alarm& alarm, u64 time) {
  const history::StreamState* const state = log_.state_of(stream);
  const auto [found, is_new] = latest_.try_emplace(stream);
  streams::Checkpoint& checkpoint = found->second;
  if (is_new && state != nullptr) checkpoint = state->checkpoint().value_or(checkpoint);
  const bool is_pending = checkpoint.calls > (state != nullptr ? state->calls() : 0);
  if (is_pending || store_.wants_attention({log_.log().producer, stream})) return;

  ++checkpoint.calls;
  checkpoint.call = text::keep_start(text::printable(alarm.text), kMaxAlarmColumns);
  if (!checkpoint.first_alarm) checkpoint.first_alarm = {time, alarm.step, checkpoint.call};
  log_.add(stream, checkpoint, time);
}

}  // namespace perdix::daemon
