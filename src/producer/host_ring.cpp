#include "producer/host_ring.hpp"

#include <perdix/detail/print.hpp>

#include <algorithm>
#include <atomic>

#include "producer/console.hpp"
#include "producer/last_words.hpp"
#include "ring/control.hpp"

namespace perdix {
namespace producer {

using detail::Bytes;
using detail::FrameKind;
using detail::load_acquire_shared;

namespace {

/// The end of the unbroken run of frames from `position`, as far as it reached when the call began.
u64 committed_end(const detail::RingView& ring, u64 position) {
  position = std::max(position, load_acquire_shared(ring.header().tail));
  for (const u64 limit = position + ring.capacity; position < limit;) {
    const u64 end = load_acquire_shared(ring.commit_word(position));
    if (end <= position) break;
    // A word from a later lap: the reader has passed this place meanwhile.
    if (end - position > ring.max_frame()) {
      const u64 tail = load_acquire_shared(ring.header().tail);
      if (tail <= position) break;
      position = tail;
    } else {
      position = end;
    }
  }
  return position;
}

void warn_of_fork() {
  static std::atomic_flag said;
  if (!said.test_and_set()) warn("a forked process cannot write to its parent's streams; give it its own Producer");
}

}  // namespace

HostRing::HostRing(ring::Pages pages, u64 patience, int reader_event, int drop_event)
    : pages_(std::move(pages)),
      view_(pages_.view()),
      places_(detail::places_of(view_)),
      lanes_(view_, reader_event, drop_event) {
  control_.prepare(view_, patience);
}

template <class Write>
bool HostRing::in_order(Level level, Write write) {
  if (disowned_) [[unlikely]] {
    warn_of_fork();
    return false;
  }
  if (follows_a_gpu()) add_barriers();
  const bool written = write();
  announce();
  if (level == Level::error && written && control_.patience != 0) await_storage_of_error();
  return written;
}

bool HostRing::write(detail::HostSlot& slot, u32 stream, detail::FrameTraits traits, std::string_view text) {
  return in_order(traits.level(), [&] {
    return detail::write_records(lanes_, {places_, &control_, &slot.slot, stream}, traits, 1,
                                 Bytes{text.data(), text.size()});
  });
}

bool HostRing::write_quietly(const detail::WriterState& writer, std::string_view text) {
  return in_order(writer.level, [&] {
    return detail::write_records(lanes_.quietly(), {places_, &control_, &writer.host->slot, writer.stream},
                                 writer.traits(), 1, Bytes{text.data(), text.size()});
  });
}

bool HostRing::print(const detail::WriterState& writer, const detail::Format& format,
                     const detail::ValuesView& values) {
  const detail::Route route{places_, &control_, &writer.host->slot, writer.stream};
  const detail::FrameTraits traits = detail::formatted(writer.traits());
  return in_order(writer.level, [&] {
    return values.string_count == 0 ? detail::write_held(lanes_, route, traits, format, values)
                                    : detail::write_with_strings(lanes_, route, traits, format, values);
  });
}

bool HostRing::write_token(const detail::TokenRow& row, u32 token) {
  return in_order(Level::info,
                  [&] { return detail::write_tokens(lanes_, {places_, &control_, &control_.gate, 0}, row, token); });
}

void HostRing::announce() {
  if (follows_a_gpu()) detail::raise_release(view_.header().announced, head());
}

void HostRing::add_barriers() {
  for (Followed& device : std::span(followed_).first(detail::load_acquire(followed_count_))) {
    // Pairs with the release below: a thread that adds no barrier takes its ticket after the one that did.
    const u64 passed = detail::load_acquire(device.passed);
    if (load_acquire_shared(device.view.commit_word(passed)) <= passed) continue;

    const ring::Barrier barrier{device.index, committed_end(device.view, passed)};
    if (barrier.position <= load_acquire_shared(device.view.header().tail) ||
        write_control(FrameKind::barrier, 0, os::bytes_of(barrier))) {
      detail::raise_release(device.passed, barrier.position);
    }
  }
}

bool HostRing::write_control(FrameKind kind, u32 stream, std::string_view payload) {
  return detail::write_records(lanes_, {places_, &control_, &control_slot_, stream}, {kind}, 1,
                               Bytes{payload.data(), payload.size()});
}

bool HostRing::write_placeholder(u32 stream, const ring::Placeholder& placeholder) {
  const std::string_view bytes = os::bytes_of(placeholder);
  const bool written = detail::write_records(lanes_.quietly(), {places_, &control_, &control_slot_, stream},
                                             {FrameKind::placeholder}, 1, Bytes{bytes.data(), bytes.size()});
  announce();
  return written;
}

u64 HostRing::stored() const {
  const u64 released = tail();
  const u64 held_from = load_acquire_shared(view_.header().held_from);
  return held_from != 0 ? std::min(released, held_from - 1) : released;
}

bool HostRing::try_control(FrameKind kind, u32 stream, std::string_view payload) {
  const detail::Route route{places_, &control_, &control_slot_, stream};
  detail::refresh_tail(route);
  const bool written =
      detail::write_records<detail::Asking::urgently>(lanes_, route, {kind}, 1, Bytes{payload.data(), payload.size()});
  announce();
  return written;
}

void HostRing::follow(const ring::Pages& device) {
  const u64 count = detail::load_relaxed(followed_count_);
  followed_.at(count) = {device.view(), device.identity().index, 0};
  detail::store_release(followed_count_, count + 1);
  // Whoever takes a ticket after this addition sees the new count, and announces its own frame.
  detail::raise_release(view_.header().announced, detail::fetch_add(control_.head, 0));
}

bool HostRing::has_a_gpu_committed() const {
  return !disowned_ && std::ranges::any_of(
                           std::span(followed_).first(detail::load_acquire(followed_count_)),
                           [](const Followed& device) { return load_acquire_shared(device.view.commit_word(0)) != 0; });
}

}  // namespace producer

bool detail::write_from_host(const WriterState& writer, const char* data, u64 length) noexcept {
  return writer.host != nullptr &&
         writer.host->ring->write(*writer.host, writer.stream, writer.traits(), {data, length});
}

bool detail::print_from_host(const WriterState& writer, const Format& format, const ValuesView& values) noexcept {
  return writer.host != nullptr && writer.host->ring->print(writer, format, values);
}

}  // namespace perdix
