#include "pty_feed.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>

#include "log.hpp"
#include "os/pty.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;

namespace {

constexpr char kEndOfFile = '\x04';  // The filter lets none through from the stream.
// Canonical mode discards what does not fit a line of 4,095 bytes.
constexpr std::size_t kPieceBytes = 1024;
constexpr int kPiecesPerTurn = 256;
constexpr std::size_t kEnoughText = std::size_t{64} << 10;
constexpr std::size_t kMostHeldBytes = std::size_t{1} << 20;
// Opening the other side raises no event, so it is looked for.
constexpr auto kLookInterval = 50ms;
constexpr int kMostIdleLooks = 1h / kLookInterval;

os::Fd open_master(std::string& path) {
  // Having been opened and closed, the other side shows as hung up until a reader comes.
  os::Pty pty = os::open_pty(0, 0);
  path = pty.path;
  termios modes{};
  tcgetattr(pty.slave.get(), &modes);
  cfmakeraw(&modes);
  modes.c_lflag |= ICANON;
  modes.c_cc[VERASE] = modes.c_cc[VKILL] = _POSIX_VDISABLE;
  modes.c_cc[VEOF] = kEndOfFile;
  if (tcsetattr(pty.slave.get(), TCSANOW, &modes) != 0) os::fail("cannot set up a PTY");
  return std::move(pty.master);
}

}  // namespace

PtyFeed::PtyFeed(Loop& loop, const history::Store& store, feed::Audience& audience, feed::Audience::Id id,
                 const std::string& name, Callback on_finished)
    : feed_(store, {.patterns = {name}, .single = true, .follow = protocol::Follow::until_ended}, &audience, id),
      on_finished_(std::move(on_finished)),
      master_(open_master(path_)),
      poll_(loop, master_.get(), [this] { serve(); }),
      timer_(loop, [this] { look_for_reader(); }),
      assembler_(kMostHeldBytes) {
  timer_.start(kLookInterval);
}

void PtyFeed::notice(const history::Store::Changes& changes) {
  feed_.notice(changes);
  if (serving_) poll_.watch(true, true);
}

bool PtyFeed::has_reader() const {
  pollfd state{master_.get(), 0, 0};
  return poll(&state, 1, 0) == 0;
}

void PtyFeed::look_for_reader() {
  // Only at the second look, since terminal programs flush their input just after opening.
  const bool present = has_reader();
  if (std::exchange(saw_reader_, present) && present) {
    serving_ = true;
    idle_looks_ = 0;
    serve();
  } else if (++idle_looks_ < kMostIdleLooks) {
    timer_.start(kLookInterval);
  } else {
    std::exchange(on_finished_, {})();
  }
}

void PtyFeed::serve() {
  try {
    if (has_reader()) {
      discard_input();
      pump();
      return;
    }
    if (!end_sent_) {
      // Another reader may come, and goes on from here.
      serving_ = saw_reader_ = false;
      poll_.watch(false, false);
      timer_.start(kLookInterval);
      return;
    }
  } catch (const std::exception& error) {
    log::warn("closing " + path_ + ": " + error.what());
  }
  std::exchange(on_finished_, {})();
}

void PtyFeed::discard_input() {
  std::array<char, 4096> typed{};
  os::retry([&] { return read(master_.get(), typed.data(), typed.size()); });
}

void PtyFeed::add_marker(const std::string& message) {
  text_ += "\n[perdix: " + text::printable(message) + "]\n";
  filter_.fence(0);
}

/// False if there is nothing more for now.
bool PtyFeed::take_message() {
  std::optional<protocol::Message> message;
  try {
    message = feed_.next();
  } catch (const Error& error) {
    // Closing the PTY would look to its reader like the stream's end.
    add_marker(error.what());
    message = protocol::Done{};
  }
  if (!message) return false;

  feed_done_ = std::holds_alternative<protocol::Done>(*message);
  if (const auto* event = std::get_if<streams::Event>(&*message)) {
    if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
      frames_ = frames->bytes;
      frames_shown_ = 0;
    }
    if (const auto* gap = std::get_if<streams::Gap>(&event->what)) add_marker(describe(*gap));
    if (const auto* ending = std::get_if<streams::Ending>(&event->what)) ending_ = *ending;
  }
  return true;
}

/// One frame, one record that will never be whole, or the end.
void PtyFeed::show_next() {
  const ring::Assembler::Sink show = [this](const ring::Record& record) { filter_.feed(record.text, text_); };
  if (frames_shown_ < frames_.size()) {
    const std::string_view frame = ring::Frame::parse(std::string_view(frames_).substr(frames_shown_)).bytes();
    frames_shown_ += frame.size();
    assembler_.feed(frame, show);
  } else if (!assembler_.is_empty()) {
    assembler_.finish_one(show);
    if (ending_) add_marker(describe(streams::Gap{"cut"}));
  } else if (ending_) {
    if (!ending_->reason.empty()) add_marker(describe(*ending_));
    ending_.reset();
  } else {
    filter_.finish(text_);
    stream_done_ = true;
  }
}

/// False if there is nothing more for now.
bool PtyFeed::take_text() {
  text_.clear();
  encoded_ = 0;
  const auto has_unshown = [this] {
    return !stream_done_ && (frames_shown_ < frames_.size() || ending_ || feed_done_);
  };
  if (stream_done_ || (!has_unshown() && !take_message())) return false;
  while (has_unshown() && text_.size() < kEnoughText) show_next();
  return true;
}

void PtyFeed::encode_piece() {
  termios modes{};
  tcgetattr(master_.get(), &modes);
  const bool canonical = (modes.c_lflag & ICANON) != 0;
  const std::string_view text = std::string_view(text_).substr(encoded_, kPieceBytes);
  encoded_ += text.size();
  if (text.empty()) end_sent_ = true;

  if (canonical) {
    piece_ = text;
    if (!text.ends_with('\n')) piece_ += kEndOfFile;
    return;
  }
  for (const char c : text) {
    if (c == '\n') piece_ += '\r';
    piece_ += c;
  }
}

void PtyFeed::pump() {
  bool has_more = true;
  for (int turn = 0; turn < kPiecesPerTurn && has_more; ++turn) {
    if (!piece_.empty()) {
      const ssize_t written = os::retry([&] { return write(master_.get(), piece_.data(), piece_.size()); });
      if (written <= 0) break;
      piece_.erase(0, written);
    } else if (encoded_ < text_.size() || (stream_done_ && !end_sent_)) {
      encode_piece();
    } else {
      has_more = take_text();
    }
  }
  poll_.watch(true, has_more);
}

}  // namespace perdix::daemon
