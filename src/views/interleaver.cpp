#include "views/interleaver.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "job/child.hpp"

namespace perdix::views {

using namespace std::chrono_literals;
using detail::u64;

namespace {

constexpr auto kTimeToCloseLine = 100ms;
// How long a silent daemon holds up the job's output, and the return of `run`.
constexpr auto kOutputTimeout = 2s;
constexpr auto kSettlingTimeout = 10s;
constexpr auto kExitCheckInterval = 20ms;
// A socket that has run dry for less than this is no reason to let the threads that render run dry too.
constexpr auto kTimeToFeedPool = 1ms;
// In nanoseconds: how far a GPU's clock can run ahead of the host's between two corrections.
constexpr u64 kClockError = 50'000;

constexpr std::size_t kMaxWaitingOutput = std::size_t{1} << 20;
constexpr std::size_t kBytesForEachPiece = 64;
constexpr std::size_t kMaxEarlyBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxEarlyEvents = 1024;

struct FrameSplit {
  std::size_t due_bytes = 0;
  u64 earliest_of_rest = std::numeric_limits<u64>::max();
};

/// After the last record that was written by `time`.
FrameSplit split_frames(std::string_view frames, u64 time) try {
  FrameSplit split;
  for (std::size_t end = 0; end < frames.size();) {
    const records::Frame frame = records::Frame::parse(frames.substr(end));
    end += frame.bytes().size();
    if (frame.kind().holds == records::Kind::Holds::definition) continue;
    split.earliest_of_rest = std::min<u64>(split.earliest_of_rest, frame.header().time);
    if (frame.header().time <= time) split = {end};
  }
  return split;
} catch (const records::Corrupt&) {
  return {frames.size()};  // Rendering meets the same fault, and reports it.
}

}  // namespace

Interleaver::Interleaver(KernelFollower& follower, Sinks sinks, std::size_t max_threads)
    : follower_(follower),
      write_job_(std::move(sinks.job)),
      text_(std::move(sinks.kernels), std::move(sinks.note), max_threads),
      has_threads_(max_threads != 0) {}

void Interleaver::add(std::string_view bytes, u64 time) {
  if (bytes.empty()) return;
  if (pieces_.empty() && !follower_.may_have_streams()) return write_output(bytes);
  pieces_.push_back({std::string(bytes), time + kClockError, follower_.mark()});
  piece_bytes_ += bytes.size();
}

bool Interleaver::is_full() const { return piece_bytes_ + (pieces_.size() * kBytesForEachPiece) >= kMaxWaitingOutput; }

void Interleaver::flush_output() {
  while (!pieces_.empty()) pass_piece(pieces_.front().bytes.size());
}

void Interleaver::write_output(std::string_view bytes) {
  text_.drain();
  write_job_(bytes);
  if (line_ != Line::closed && bytes.find('\n') == std::string_view::npos) return;
  line_ = bytes.ends_with('\n') ? Line::closed : Line::open;
  line_due_.reset();
}

void Interleaver::pass_piece(std::size_t bytes) {
  std::string& piece = pieces_.front().bytes;
  write_output(std::string_view(piece).substr(0, bytes));
  piece_bytes_ -= bytes;
  piece.erase(0, bytes);
  if (piece.empty()) pieces_.pop_front();
}

bool Interleaver::is_piece_due() const {
  if (pieces_.empty()) return false;
  return follower_.has_passed(pieces_.front().mark) || held_bytes_ >= kMaxEarlyBytes || held_.size() >= kMaxEarlyEvents;
}

void Interleaver::show(const streams::Event& event, std::string_view frames) {
  if (!frames.empty()) text_.add(event.key, frames);
  if (const auto* gap = std::get_if<streams::Gap>(&event.what))
    text_.report(event.key, follower_.name_of(event.key), *gap);
  if (std::holds_alternative<streams::Ending>(event.what)) text_.end(event.key);
}

/// Shows what goes before the first piece. True if nothing is left.
bool Interleaver::release(Held& held) {
  FrameSplit split{held.frames.size()};
  if (!pieces_.empty()) {
    if (held.earliest > pieces_.front().time) return false;
    split = split_frames(held.frames, pieces_.front().time);
  }
  show(held.event, std::string_view(held.frames).substr(0, split.due_bytes));
  held.frames.erase(0, split.due_bytes);
  held.earliest = split.earliest_of_rest;
  held_bytes_ -= split.due_bytes;
  return held.frames.empty();
}

void Interleaver::release_held() {
  if (held_.empty()) return;
  std::set<streams::Key> blocked;
  for (Held& held : std::exchange(held_, {})) {
    if (!blocked.contains(held.event.key) && release(held)) continue;
    blocked.insert(held.event.key);
    held_.push_back(std::move(held));
  }
}

bool Interleaver::take_event() {
  std::optional<streams::Event> event;
  try {
    event = follower_.poll();
  } catch (const Error& error) {
    text_.note(std::string("kernel lines are no longer shown: ") + error.what());
    return true;
  }
  if (!event) return false;
  auto* stored = std::get_if<streams::Frames>(&event->what);
  const std::string_view frames = stored != nullptr ? std::exchange(stored->bytes, {}) : "";
  if (pieces_.empty() && held_.empty() && line_ != Line::open) {
    show(*event, frames);
  } else {
    held_.push_back({std::move(*event), std::string(frames)});
    held_bytes_ += frames.size();
  }
  return true;
}

void Interleaver::settle() {
  if (pieces_.empty() && !follower_.may_have_streams()) return;
  settling_ = Settling::catching_up;
  last_mark_ = follower_.mark();
}

bool Interleaver::advance_settling() {
  if (is_settled() || !pieces_.empty() || !held_.empty() || !follower_.has_passed(last_mark_)) return false;
  const os::Clock::time_point now = os::Clock::now();
  if (settling_ == Settling::awaiting_ends) {
    const os::Clock::duration waited = now - awaiting_since_;
    const bool may_end =
        waited < job::kTimeForStragglers || (waited < kSettlingTimeout && follower_.has_exiting_writer());
    if (follower_.has_live_streams() && may_end) return false;
    settling_ = Settling::finishing;
    last_mark_ = follower_.mark();
  } else if (settling_ == Settling::catching_up && follower_.has_live_streams()) {
    settling_ = Settling::awaiting_ends;
    awaiting_since_ = now;
  } else {
    text_.drain();
    settling_ = Settling::no;
  }
  return true;
}

bool Interleaver::step() {
  if (line_ == Line::open && !pieces_.empty()) {
    const std::string& bytes = pieces_.front().bytes;
    pass_piece(std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    return true;
  }
  if (awaits_line()) {
    if (!line_due_) line_due_ = os::Clock::now() + kTimeToCloseLine;
    if (os::Clock::now() < *line_due_) return false;
    line_ = Line::broken;
  }
  release_held();
  if (advance_settling() || (!is_piece_due() && take_event())) return true;

  const os::Clock::duration silence = os::Clock::now() - follower_.heard_at();
  if (is_piece_due() || (!pieces_.empty() && silence >= kOutputTimeout)) {
    pass_piece(pieces_.front().bytes.size());
    return true;
  }
  if (!is_settled() && !follower_.has_passed(last_mark_) && silence >= kSettlingTimeout) {
    text_.note("perdixd does not answer, so the last kernel lines are not shown");
    settling_ = Settling::no;
    return true;
  }
  std::array<pollfd, 2> events = follower_.waiting();
  if (has_threads_ && !text_.is_drained() && pieces_.empty() && os::wait_for_any(events, kTimeToFeedPool)) return true;
  text_.drain();
  return advance_settling();
}

std::array<pollfd, 2> Interleaver::waiting() const {
  if (awaits_line()) return {{{-1, 0, 0}, {-1, 0, 0}}};
  return follower_.waiting();
}

os::Timeout Interleaver::timeout() const {
  const os::Clock::time_point now = os::Clock::now();
  if (awaits_line()) return line_due_.value_or(now) - now;
  os::Timeout timeout = follower_.timeout();
  if (!pieces_.empty()) timeout = os::sooner(timeout, follower_.heard_at() + kOutputTimeout - now);
  if (settling_ == Settling::awaiting_ends) return os::sooner(timeout, kExitCheckInterval);
  return is_settled() ? timeout : os::sooner(timeout, follower_.heard_at() + kSettlingTimeout - now);
}

}  // namespace perdix::views
