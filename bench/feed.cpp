#include "feed.hpp"

#include <array>

#include "protocol/dial.hpp"
#include "ring/reader.hpp"
#include "waiting.hpp"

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
  ring::Reader reader_;
  const u64& ended_;
  std::chrono::nanoseconds rest_;
  u64 released_ = 0;
};

protocol::Channel connect() {
  std::optional<protocol::Channel> daemon = protocol::connect_if_running(protocol::Instance::from_environment());
  if (!daemon) throw protocol::Disconnected();
  return std::move(*daemon);
}

class ClientFeed final : public Feed {
 public:
  explicit ClientFeed(const std::string& name) : daemon_(connect()) {
    daemon_.send(protocol::Read{.patterns = {name}, .single = true, .follow = protocol::Follow::until_ended});
    daemon_.expect<streams::Info>(kPatience);
    daemon_.expect<protocol::Begin>(kPatience);
  }

  bool next(Checker& checker) override {
    for (;;) {
      const protocol::Message message = daemon_.receive(kPatience);
      if (std::holds_alternative<protocol::Done>(message)) return false;
      const auto* event = std::get_if<streams::Event>(&message);
      if (event == nullptr) continue;
      if (const auto* gap = std::get_if<streams::Gap>(&event->what)) throw Mismatch("records were " + gap->reason);
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
        check_all(frames->bytes, checker);
        return true;
      }
    }
  }

 private:
  static void check_all(std::string_view frames, Checker& checker) {
    while (!frames.empty()) {
      const ring::Frame frame = ring::Frame::parse(frames);
      checker.check(frame);
      frames.remove_prefix(frame.bytes().size());
    }
  }

  protocol::Channel daemon_;
};

}  // namespace

std::unique_ptr<Feed> read_ring(const os::Fd& file, const u64& ended, std::chrono::nanoseconds rest) {
  return std::make_unique<RingFeed>(file, ended, rest);
}

std::unique_ptr<Feed> follow_stream(const std::string& name) { return std::make_unique<ClientFeed>(name); }

}  // namespace perdix::bench
