#include "producer/control_queue.hpp"

#include "os/bytes.hpp"
#include "os/clock.hpp"

namespace perdix::producer {

using detail::FrameKind;

ControlQueue::ControlQueue(HostRing& ring) : ring_(ring), mapped_(ring.pages().map_ledger()), ledger_(mapped_.bytes) {}

bool ControlQueue::push(FrameKind kind, u32 stream, std::string_view payload) {
  if (send() && ring_.try_control(kind, stream, payload)) return true;
  note(waiting_.emplace_back(Control{kind, stream, std::string(payload)}));
  return false;
}

void ControlQueue::note(Control& control) {
  if (control.kind == FrameKind::barrier) return;  // A producer that has gone has had all its rings read.
  if (const auto found = unnamed_.find(control.stream); found != unnamed_.end()) {
    Unnamed& stream = found->second;
    if (control.kind == FrameKind::drops) {
      const auto drops = os::load<ring::Drops>(control.payload);
      stream.drops[drops.ring] = drops.count;
    } else if (control.kind == FrameKind::end) {
      ring::Count total{};
      for (const auto& [index, count] : stream.drops) total = total + count;
      ledger_.add_unnamed(stream.noted.emplace(total));
    }
    return;
  }
  const detail::FrameHeader header{.stream = control.stream, .kind = control.kind, .time = os::wall_time()};
  control.is_noted = ledger_.add(control.kind, records::make_frame(header, control.payload));
  if (!control.is_noted && control.kind == FrameKind::open) unnamed_.try_emplace(control.stream);
}

bool ControlQueue::send() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Control& control = waiting_.front();
    if (!ring_.try_control(control.kind, control.stream, control.payload)) return false;
    if (control.is_noted) ledger_.remove_first();
    const auto found = unnamed_.find(control.stream);
    if (found == unnamed_.end()) continue;
    // Until its drops are in the ring, only the ledger's total has them.
    if (const auto noted = found->second.noted) {
      if (control.kind != FrameKind::end) continue;
      ledger_.remove_unnamed(*noted);
    }
    unnamed_.erase(found);
  }
  return true;
}

void ControlQueue::retire() {
  if (mapped_.mapping) mapped_.mapping->disconnect();
}

}  // namespace perdix::producer
