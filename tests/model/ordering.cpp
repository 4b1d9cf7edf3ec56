// Scenarios on the producer's own HostRing and the drain's own RingSet. Their rings never fill, so no clock is read.
#include "model/lanes.hpp"
#include "model/scenarios.hpp"
#include "producer/host_ring.hpp"
#include "ring/ring_set.hpp"

namespace perdix::model {
namespace {

using detail::FrameKind;

constexpr u32 kOnlyStream = 1;

/// Reads each frame's record into one string, with `.` for an end.
class OrderingScenario : public Scenario {
 public:
  void run(unsigned thread) final {
    if (thread != 0) {
      write(thread - 1);
      ++finished_;
      return;
    }
    for (drain(); finished_ < writers_; drain()) yield();
  }

 protected:
  explicit OrderingScenario(u32 writers) : writers_(writers) { rings_.add(ring::FrameReader(map_ring(0))); }

  void drain() {
    while (const auto taken = rings_.next(buffer_.data())) {
      seen_ += taken->frame.header().kind == FrameKind::end ? "." : taken->frame.only_record();
    }
  }

  bool write_from_host(std::string_view text) { return host_.write(slot_, kOnlyStream, {FrameKind::text}, text); }

  detail::RingView host_view_ = new_ring(0, 2048);
  producer::HostRing host_{map_ring(0), Traffic::kForEver, -1, -1};
  detail::HostSlot slot_{};
  ring::RingSet rings_;
  std::string seen_;

 private:
  virtual void write(u32 writer) = 0;

  std::array<char, 256> buffer_{};
  u32 writers_;
  u32 finished_ = 0;
};

class ClosingScenario : public OrderingScenario {
 public:
  static constexpr u32 kWriters = 3;
  ClosingScenario() : OrderingScenario(kWriters) {}

  void finish() override {
    drain();
    require(seen_.ends_with('.'), kAfterTheEnd);
    require(seen_.size() == accepted_ + 1, "what arrives before the end is not what was accepted");
  }

 private:
  void write(u32 writer) override {
    if (writer != 0) {
      if (write_from_host("w")) ++accepted_;
      return;
    }
    // As ProducerCore::end_stream does.
    detail::store_relaxed(slot_.slot.closed_below, kOnlyStream + 1);
    require(host_.try_control(FrameKind::end, kOnlyStream, {}), "there is no room for the end");
  }

  u32 accepted_ = 0;
};

class LaunchingScenario : public OrderingScenario {
 public:
  explicit LaunchingScenario(u32 bystanders) : OrderingScenario(2 + bystanders) {
    gpu_control_.prepare(gpu_, 0);
    rings_.add(ring::FrameReader(map_ring(1)));
  }

  void finish() override {
    drain();
    std::erase(seen_, '-');
    require(seen_ == "abc", kOutOfOrder);
  }

 private:
  void write(u32 writer) override {
    if (writer == 0) {
      const bool is_first_launch = choose(2) == 0;
      if (!is_first_launch) host_.follow(map_ring(1));
      write_from_host("a");
      if (is_first_launch) host_.follow(map_ring(1));
      store(&stage_, kLaunched, __ATOMIC_RELEASE);
      await_stage(kSynchronized);
      write_from_host("c");
    } else if (writer == 1) {
      await_stage(kLaunched);
      const WarpLane lane(meetings_, 1, 0);
      detail::write_records(lane, {detail::places_of(gpu_), &gpu_control_, &gpu_slot_, kOnlyStream}, {FrameKind::text},
                            1, detail::Bytes{"b", 1});
      store(&stage_, kSynchronized, __ATOMIC_RELEASE);
    } else {
      write_from_host("-");
    }
  }

  void await_stage(Word stage) const {
    while (load(&stage_, __ATOMIC_ACQUIRE) != stage) yield();
  }

  static constexpr Word kLaunched = 1;
  static constexpr Word kSynchronized = 2;

  detail::RingControl gpu_control_{};
  detail::StreamSlot gpu_slot_{};
  detail::RingView gpu_ = new_ring(1, 1024);
  Meetings meetings_;
  Word stage_ = 0;
};

}  // namespace

Subject closing() {
  return {ClosingScenario::kWriters + 1, [] { return std::make_unique<ClosingScenario>(); }};
}

Subject launching(unsigned bystanders) {
  return {3 + bystanders, [bystanders] { return std::make_unique<LaunchingScenario>(bystanders); }};
}

}  // namespace perdix::model
