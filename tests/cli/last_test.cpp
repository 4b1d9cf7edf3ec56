// `perdix last` on frames that go through a GPU's ring to the real daemon.
#include "cli/kernel_frames.hpp"
#include "daemon/peers.hpp"

namespace perdix::test {
namespace {

using detail::u32;
using testing::HasSubstr;

class Last : public Sandbox {
 protected:
  void SetUp() override {
    forger_.emplace(77);
    forger_->connect();
    forger_->offer(device_.file());
    forger_->open(1, "step");
    await_stream("step");
    for (const CallSite& site : {start_, checkpoint_}) commit(site.definition_frame());
  }

  /// The ring is large enough never to wrap.
  void commit(const std::string& frame) {
    const detail::RingView ring = device_.view();
    frame.copy(ring.at(head_), frame.size());
    const detail::u64 start = std::exchange(head_, head_ + detail::round_up(frame.size(), detail::kBlockBytes));
    detail::store_release_shared(ring.commit_word(start), head_);
  }

  /// Block 17's warp 3 hangs before `site`.
  void pass(const Kernel& kernel, const CallSite& site, bool hangs) {
    for (u32 warp = 0; warp < 4096; ++warp) {
      if (!hangs || warp != (17 * 8) + 3) commit(kernel.print({warp / 8}, warp % 8, site, 0x80000001));
    }
  }

  const CallSite start_{10};
  const CallSite checkpoint_{20};
  const Kernel earlier_{1, {512, 1, 1}, {256, 1, 1}};
  const Kernel hung_{2, {512, 1, 1}, {256, 1, 1}};
  std::optional<Forger> forger_;

 private:
  ring::Pages device_ = ring::Pages::create(77, 1, 4 << 20);
  detail::u64 head_ = 0;
};

TEST_F(Last, TheOneWarpThatHangsBeforeACheckpointComesFirst) {
  pass(earlier_, checkpoint_, false);
  pass(hung_, start_, false);
  pass(hung_, checkpoint_, true);
  await_stream("step");
  forger_->write(1, "the host waits\n");
  const std::string groups =
      "launch 2: 512 blocks of 256 threads, 4096 warps\n"
      "1 warp last logged at step.cu:10: block 17 warp 3\n"
      "  | thread 127 is at 10\n"
      "4095 warps last logged at step.cu:20: blocks 0-16; block 17 warps 0-2,4-7; blocks 18-511\n"
      "  | thread 255 is at 20\n";
  const Outcome live = perdix({"last", "step"});
  EXPECT_EQ(live.out, groups + "'step' is live\n");
  EXPECT_EQ(live.err, "");
  EXPECT_THAT(output_of({"last", "--launch", "1", "step"}),
              HasSubstr("4096 warps last logged at step.cu:20: blocks 0-511\n"));

  forger_.reset();
  EXPECT_EQ(perdix({"wait", "step"}).status, 1);
  output_of({"stop"});
  EXPECT_EQ(output_of({"last", "--host", "test-host", "step"}), groups + "'step' was lost: its producer vanished\n");
  EXPECT_EQ(perdix({"status"}).status, 1);
}

TEST_F(Last, OneThatNeverLoggedComesFirstTooAndMissingRecordsGiveAWarning) {
  pass(earlier_, checkpoint_, false);
  pass(hung_, checkpoint_, true);
  EXPECT_THAT(split_lines(output_of({"last", "step"})).at(1), "1 warp never logged: block 17 warp 3");

  forger_->ring.write_control(records::FrameKind::drops, 1, os::bytes_of(ring::Drops{1, {2, 48}}));
  const Outcome outcome = perdix({"last", "--json", "step"});
  EXPECT_EQ(outcome.err, "perdix: step: 2 records (48 bytes) dropped, so warps may have got further than it seems\n");
  EXPECT_EQ(outcome.out,
            R"({"stream":"step","run":1,"state":"live","launch":2,"grid":[512,1,1],"block_shape":[256,1,1],)"
            R"("warps":4096,"other_launches":[],"gaps":[{"reason":"dropped","records":2,"bytes":48}],"groups":[)"
            R"({"warps":1,"logged":false,"ranges":[{"first_block":[17,0,0],"last_block":[17,0,0],"warps":[3]}],)"
            R"("unlisted":0},{"warps":4095,"logged":true,"file":"step.cu","line":20,"ranges":[)"
            R"({"first_block":[0,0,0],"last_block":[16,0,0],"warps":[0,1,2,3,4,5,6,7]},)"
            R"({"first_block":[17,0,0],"last_block":[17,0,0],"warps":[0,1,2,4,5,6,7]},)"
            R"({"first_block":[18,0,0],"last_block":[511,0,0],"warps":[0,1,2,3,4,5,6,7]}],"unlisted":0,"last":)"
            R"({"time":1.0,"text":"thread 255 is at 20\n","level":"info","block":[511,0,0],"thread":[255,0,0]}}]})"
            "\n");
}

TEST_F(Last, FormatsWithNoFileAndLineAreGroupsOfTheirOwn) {
  const CallSite begins{0, "row %u begins\n", ""};
  const CallSite done{0, "row %u is \"done\"\x1b[0m\n", ""};
  for (const CallSite& site : {begins, done}) commit(site.definition_frame());
  pass(hung_, begins, false);
  pass(hung_, done, true);
  const std::vector<std::string> lines = split_lines(output_of({"last", "step"}));
  EXPECT_EQ(lines.at(1), R"(1 warp last logged "row %u begins\n": block 17 warp 3)");
  EXPECT_THAT(lines.at(3), testing::StartsWith(R"(4095 warps last logged "row %u is \"done\"\x1b[0m\n": blocks)"));
  EXPECT_THAT(output_of({"last", "--json", "step"}),
              HasSubstr(R"({"warps":1,"logged":true,"format":"row %u begins\n","ranges")"));
  const Fields record = parse_json_lines(split_lines(output_of({"cat", "--json", "step"})).at(0)).at(0);
  EXPECT_EQ(record.at("text"), "row 0 begins\n");
  EXPECT_FALSE(record.contains("file") || record.contains("line"));
}

TEST_F(Last, WithNothingToShowItFailsAndSaysWhy) {
  const auto expect_failure = [](const std::vector<std::string>& arguments, int status, const std::string& cause) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(split_lines(outcome.err), testing::ElementsAre(HasSubstr(cause)));
  };
  forger_->write(1, "from the host\n");
  expect_failure({"last", "step"}, 1, "'step' has no record from a kernel; it is live");
  commit(hung_.write({}, 0, "text"));
  expect_failure({"last", "--launch", "9", "step"}, 1, "no record from launch 9");
  expect_failure({"last", "--launch", "x", "step"}, 2, "'x' is not a launch's number");
  expect_failure({"last", "step/kernels"}, 1, "loads a kernel that prints");
  expect_failure({"last", "stepp"}, 1, "did you mean 'step'?");
  output_of({"pipe", "other"}, "text");
  expect_failure({"last", "*"}, 1, "name just one");
}

}  // namespace
}  // namespace perdix::test
