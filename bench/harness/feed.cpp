#include "bench/harness/feed.hpp"

#include <array>

#include "bench/harness/daemon.hpp"
#include "bench/harness/waiting.hpp"
#include "ring/frame_reader.hpp"

namespace perdix::bench {
namespace {

class RingFeed final : public Feed {
 public:
  RingFeed(const os::Fd& file, const u64& ended, std::chrono::nanoseconds rest)
      : reader_(ring::Pages::adopt(file)), ended_(ended), rest_(rest) {}

  bool next(Checker& checker) override {
    if (!reader_.ready()) {
      release();
      if (rest_.count() != 0) spin_for(rest_);
      spin_until("a frame", [&] { return reader_.ready() || detail::load_acquire(ended_) != 0; });
      if (!reader_.ready()) return false;
    }
    checker.check(reader_.peek(buffer_.data()));
    reader_.advance();
    if (reader_.position() - released_ >= reader_.identity().capacity / kReleasesPerLap) release();
    return true;
  }

 private:
  static constexpr u64 kReleasesPerLap = 16;

  void release() {
    reader_.release();
    released_ = reader_.position();
  }

  alignas(detail::kCacheLine) std::array<char, detail::kLargestFrame> buffer_{};
  ring::FrameReader reader_;
  const u64& ended_;
  std::chrono::nanoseconds rest_;
  u64 released_ = 0;
};

class ClientFeed final : public Feed {
 public:
  explicit ClientFeed(const std::string& name) : daemon_(Daemon::connect()) {
    daemon_.send(protocol::Read{.patterns = {name}, .follow = protocol::Follow::until_ended});
    while (!std::holds_alternative<protocol::Begin>(daemon_.receive(kTimeout))) {
    }
  }

  bool next(Checker& checker) override {
    for (;;) {
      const protocol::Message message = daemon_.receive(kTimeout);
      if (std::holds_alternative<protocol::Done>(message)) return false;
      const auto* event = std::get_if<streams::Event>(&message);
      if (event == nullptr) continue;
      if (const auto* gap = std::get_if<streams::Gap>(&event->what)) throw Mismatch("records were " + gap->reason);
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
        checker.check_all(frames->bytes);
        return true;
      }
    }
  }

 private:
  protocol::Channel daemon_;
};

}  // namespace

std::unique_ptr<Feed> read_ring(const os::Fd& file, const u64& ended, std::chrono::nanoseconds rest) {
  return std::make_unique<RingFeed>(file, ended, rest);
}

std::unique_ptr<Feed> follow_stream(const std::string& name) { return std::make_unique<ClientFeed>(name); }

}  // namespace perdix::bench
