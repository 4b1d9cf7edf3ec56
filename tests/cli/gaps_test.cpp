// What `tail` and `wait --for` make of missing records.
#include "daemon/peers.hpp"

namespace perdix::test {
namespace {

class Gaps : public Sandbox {
 protected:
  /// A live stream `log`, in which a record of 5 bytes was dropped between these.
  void write_around_a_gap(std::string_view before, std::string_view after) {
    forger_.connect();
    forger_.open(1, "log");
    forger_.write(1, before);
    forger_.ring.write_control(records::FrameKind::drops, 1, os::bytes_of(ring::Drops{0, {1, 5}}));
    forger_.write(1, after);
    await_stream("log");
  }

  static constexpr const char* kTold = "perdix: log: 1 record (5 bytes) dropped\n";

 private:
  Forger forger_{78};
};

TEST_F(Gaps, ATailTellsOfThoseAmongItsLinesOrJustBeforeThemAndOfNoEarlierOne) {
  write_around_a_gap("1\n2\n", "4\n5\n");
  for (const auto& [lines, out, err] : {std::tuple{"3", "2\n4\n5\n", kTold}, std::tuple{"2", "4\n5\n", kTold},
                                        std::tuple{"1", "5\n", ""}, std::tuple{"0", "", ""}}) {
    const Outcome outcome = perdix({"tail", "-n", lines, "log"});
    EXPECT_EQ(outcome.out, out);
    EXPECT_EQ(outcome.err, err) << lines;
  }
}

TEST_F(Gaps, ATailTellsOfWhatGoesAfterItHasCountedTheLines) {
  output_of({"pipe", "g/first"}, std::string(std::size_t{6} << 20, 'x'));
  {
    Producer producer;
    producer.open("g/second").write(std::string(100'000, '\n'));
  }
  // The first stream fills the pipe, which holds the reader back from the second.
  Process tail(command({"tail", "-n", "3", "--json", "g"}));
  ASSERT_TRUE(os::wait_for(tail.terminal(), POLLIN, kDeadline));
  output_of({"rm", "g/second"});
  const Fields gap = parse_json_lines(tail.finish().out).back();
  EXPECT_THAT(
      gap, testing::IsSupersetOf(Fields{{"stream", "g/second"}, {"gap/reason", "expired"}, {"gap/bytes", "100000"}}));
}

TEST_F(Gaps, AWaitForAMatchTellsOfOneAndFindsNothingAcrossIt) {
  write_around_a_gap("loss is ", "NaN\n");
  const Outcome after = perdix({"wait", "log", "--for", "loss is NaN|^NaN$"});
  EXPECT_EQ(after.out, "NaN\n");
  EXPECT_EQ(after.err, kTold);
}

}  // namespace
}  // namespace perdix::test
