#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "bench/harness/source.hpp"
#include "bench/harness/waiting.hpp"
#include "os/process.hpp"
#include "producer/host_ring.hpp"

namespace perdix::bench {
namespace {

constexpr u32 kMaxThreads = 4;
constexpr u32 kCoresForReaders = 2;

class BareHostRing final : public BareRing {
 public:
  const os::Fd& file() override { return ring_.pages().file(); }
  Writer writer() override { return detail::WriterAccess::make({.host = &slot_, .stream = 1, .level = Level::info}); }

 private:
  os::Fd event_ = os::make_event();  // Nobody waits for it, since the reader spins.
  producer::HostRing ring_{ring::Pages::create(0, ring::kHostRing, kRingBytes), kTimeoutNanoseconds, event_.get(),
                           event_.get()};
  detail::HostSlot slot_{.ring = &ring_};
};

bool write_record(const Writer& out, u32 bytes, u32 writer, u32 round) {
  std::array<Cell, kLargeRecord / kCellBytes> cells;
  fill_record(cells.data(), bytes, writer, round);
  return out.write(cells.data(), bytes);
}

void await_flag(const Flags& flags, u32 round) {
  spin_until("the reader's flag", [&] { return detail::load_relaxed(flags.raised) > round; });
}

class HostSource final : public Source {
 public:
  const char* name() const override { return kHost; }
  u32 writers() const override { return threads_; }
  std::unique_ptr<BareRing> make_ring() const override { return std::make_unique<BareHostRing>(); }

  void write(Writer out, u32 record_bytes, Rounds rounds) override {
    std::atomic<bool> dropped = false;
    std::vector<std::jthread> threads;
    threads.reserve(threads_);
    for (u32 writer = 0; writer < threads_; ++writer) {
      threads.emplace_back([=, &dropped] {
        u32 round = rounds.first;
        while (round < rounds.end && write_record(out, record_bytes, writer, round)) ++round;
        if (round < rounds.end) dropped = true;
      });
    }
    threads.clear();
    if (dropped) throw Error("a host thread's record was dropped");
  }

  void echo(Flags& flags, Rounds rounds) override {
    for (u32 round = rounds.first; round < rounds.end; ++round) {
      await_flag(flags, round);
      detail::store_relaxed(flags.echoed, u64{round} + 1);
    }
  }

  void answer(Flags& flags, Writer out, Rounds rounds) override {
    for (u32 round = rounds.first; round < rounds.end; ++round) {
      await_flag(flags, round);
      if (!write_record(out, kSmallRecord, 0, round)) throw Error("a host thread's record was dropped");
    }
  }

 private:
  u32 threads_ =
      std::clamp(os::usable_cores(), kCoresForReaders + 1, kCoresForReaders + kMaxThreads) - kCoresForReaders;
};

}  // namespace

std::unique_ptr<Source> make_host_source() { return std::make_unique<HostSource>(); }

}  // namespace perdix::bench
