// What the other process finds wrong in a real ring must fail the measurement in this one.
#include "bench/harness/peer.hpp"

#include <gmock/gmock.h>

namespace perdix::bench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class PeerOnARing : public testing::Test {
 protected:
  void write(u32 round, u64 damage = 0) {
    std::array<Cell, kMediumRecord / kCellBytes> cells{};
    fill_record(cells.data(), kMediumRecord, 0, round);
    cells.back().high ^= damage;
    ASSERT_TRUE(ring->writer().write(cells.data(), sizeof cells));
  }

  std::unique_ptr<BareRing> ring = make_host_source()->make_ring();
  Peer peer{PERDIX_BENCH_PROGRAM, {.record_bytes = kMediumRecord}, ring.get()};
};

TEST_F(PeerOnARing, AcceptsWhatWasWritten) {
  write(0);
  write(1);
  EXPECT_NO_THROW(peer.finish(2));
}

TEST_F(PeerOnARing, FailsOnAWrongByte) {
  write(0);
  write(1, 1);
  EXPECT_THAT([&] { peer.finish(2); }, ThrowsMessage<Error>(HasSubstr("record 1 of writer 0 is wrong at byte 56")));
}

TEST_F(PeerOnARing, FailsOnARecordThatNeverCame) {
  write(0);
  EXPECT_THAT([&] { peer.finish(2); }, ThrowsMessage<Error>(HasSubstr("wrote 2 records, and 1 came")));
}

TEST_F(PeerOnARing, FailsOnARecordAfterTheLast) {
  write(0);
  write(1);
  EXPECT_THAT([&] { peer.finish(1); }, ThrowsMessage<Error>(HasSubstr("wrote 1 records, and 2 came")));
}

}  // namespace
}  // namespace perdix::bench
