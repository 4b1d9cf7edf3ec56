#include "views/pty_server.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "os/pty.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

constexpr char kEndOfFileCharacter = '\x04';  // The sanitizer lets none through from the stream.
// Canonical mode discards what does not fit a line of 4,095 bytes.
constexpr std::size_t kPieceBytes = 1024;
constexpr int kPiecesPerTurn = 256;
constexpr int kStepsPerTurn = 1024;
constexpr std::size_t kEnoughText = std::size_t{64} << 10;
constexpr std::size_t kMaxUnfinishedBytes = std::size_t{1} << 20;
// Opening the other side raises no event, so it is looked for.
constexpr auto kReaderInterval = 50ms;
constexpr int kMaxIdleLooks = 1h / kReaderInterval;

os::Fd open_master(std::string& path) {
  // Having been opened and closed, the other side shows as hung up until a reader comes.
  os::Pty pty = os::open_pty(0, 0);
  path = pty.path;
  termios modes{};
  tcgetattr(pty.slave.get(), &modes);
  cfmakeraw(&modes);
  modes.c_lflag |= ICANON;
  modes.c_cc[VERASE] = modes.c_cc[VKILL] = _POSIX_VDISABLE;
  modes.c_cc[VEOF] = kEndOfFileCharacter;
  if (tcsetattr(pty.slave.get(), TCSANOW, &modes) != 0) os::fail("cannot set up a PTY");
  return std::move(pty.master);
}

}  // namespace

PtyServer::PtyServer(const std::string& name)
    : reader_({.patterns = {name}, .single = true, .follow = protocol::Follow::until_ended}),
      master_(open_master(path_)) {
  reader_.decode_into(*this, {.max_unfinished_bytes = kMaxUnfinishedBytes, .by_frame = true});
  if (const std::optional<protocol::Message> first = reader_.next()) reader_.decode(*first);
}

bool PtyServer::has_reader() const {
  pollfd state{master_.get(), 0, 0};
  return poll(&state, 1, 0) == 0;
}

bool PtyServer::await_reader() const {
  const auto exists = [](const os::Path& path) { return access(path.c_str(), F_OK) == 0; };
  bool saw_reader = false;
  for (int looks = 0; looks < kMaxIdleLooks; ++looks) {
    std::this_thread::sleep_for(kReaderInterval);
    // Only at the second look, since terminal programs flush their input just after opening.
    const bool is_present = has_reader();
    if (std::exchange(saw_reader, is_present) && is_present) return true;
    if (!is_present && (instance_.runtime().has(instance_.stop_marker()) || !exists(instance_.history()))) return false;
  }
  return false;
}

void PtyServer::serve_reader() {
  while (has_reader()) {
    discard_input();
    const bool has_more = pump();
    const bool awaits_daemon = !has_more && !stream_done_;
    std::array<pollfd, 2> events{{{master_.get(), static_cast<short>(POLLIN | (has_more ? POLLOUT : 0)), 0},
                                  {awaits_daemon ? reader_.waiting().fd : -1, POLLIN, 0}}};
    os::wait_for_any(events, awaits_daemon ? reader_.timeout() : std::nullopt);
  }
}

void PtyServer::serve() {
  // Another reader may come, and goes on where the last one left.
  while (!end_sent_ && await_reader()) serve_reader();
}

void PtyServer::discard_input() {
  std::array<char, 4096> typed{};
  os::retry([&] { return ::read(master_.get(), typed.data(), typed.size()); });
}

void PtyServer::add_marker(const std::string& message) {
  text_ += "\n[perdix: " + text::printable(message) + "]\n";
  sanitizer_.fence(0);
}

bool PtyServer::step() {
  try {
    if (reader_.step()) return true;
    if (!reader_.is_done()) return false;
  } catch (const Error& error) {
    add_marker(error.what());  // Closing the PTY would look to its reader like the stream's end.
  }
  reader_.merger().finish();
  sanitizer_.finish(text_);
  stream_done_ = true;
  return true;
}

/// False if there is nothing more for now.
bool PtyServer::take_text() {
  text_.clear();
  encoded_ = 0;
  bool has_stepped = false;
  for (int steps = 0; steps < kStepsPerTurn && !stream_done_ && text_.size() < kEnoughText && step(); ++steps) {
    has_stepped = true;
  }
  return has_stepped;
}

void PtyServer::encode_piece() {
  termios modes{};
  tcgetattr(master_.get(), &modes);
  const bool canonical = (modes.c_lflag & ICANON) != 0;
  const std::string_view text = std::string_view(text_).substr(encoded_, kPieceBytes);
  encoded_ += text.size();
  if (text.empty()) end_sent_ = true;

  if (canonical) {
    piece_ = text;
    if (!text.ends_with('\n')) piece_ += kEndOfFileCharacter;
    return;
  }
  for (const char c : text) {
    if (c == '\n') piece_ += '\r';
    piece_ += c;
  }
}

bool PtyServer::pump() {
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
  return has_more;
}

}  // namespace perdix::views
