#include "warps/survey.hpp"

#include <gmock/gmock.h>

#include <random>

#include "cli/kernel_frames.hpp"

namespace perdix::test {
namespace {

using detail::u32;
using testing::HasSubstr;
using testing::StartsWith;

class Surveying : public testing::Test {
 protected:
  /// Each frame is a chunk, after one with the definitions.
  warps::Report report_of(std::vector<std::string> frames, warps::Survey survey = warps::Survey()) const {
    frames.insert(frames.begin(), "");
    for (const CallSite* site : {&start_, &middle_, &finish_, &finish_again_}) frames[0] += site->definition_frame();
    const auto event = [&](detail::u64 chunk) {
      return streams::Event{{}, {chunk}, {chunk + 1}, 0, streams::Frames{frames.at(chunk)}};
    };
    for (detail::u64 chunk = 0; chunk < frames.size(); ++chunk) survey.take(event(chunk));
    for (detail::u64 chunk = survey.start().value().chunk; survey.review(event(chunk));) ++chunk;
    return survey.report();
  }
  std::string words_for(std::vector<std::string> frames) const { return describe(report_of(std::move(frames))); }

  const CallSite start_{10};
  const CallSite middle_{20};
  const CallSite finish_{30};
  const CallSite finish_again_{30, "another format, %u"};
};

TEST_F(Surveying, BlocksAreNamedInTheGridsDimensionsAndAPartialWarpCounts) {
  const Kernel kernel{3, {3, 2, 2}, {5, 5, 3}};
  EXPECT_EQ(words_for({kernel.print({2, 1, 0}, 2, start_, 0x7ff), kernel.write({0, 0, 1}, 0, "plain\x1b[2J\n"),
                       kernel.write({0, 0, 1}, 1, "text\n")}),
            "launch 3: 3x2x2 blocks of 5x5x3 threads, 36 warps\n"
            "1 warp last logged at step.cu:10: block (2,1,0) warp 2\n"
            "  | thread 74 is at 10\n"
            "2 warps last logged with a plain write: block (0,0,1) warps 0-1\n"
            "  | text\n"
            "33 warps never logged: blocks (0,0,0)-(1,1,0); block (2,1,0) warps 0-1; block (0,0,1) warp 2; "
            "blocks (1,0,1)-(2,1,1)\n");
}

TEST_F(Surveying, AWarpWhoseLanesDivergeCountsOnceAndFormatsOnOneLineAreOneSite) {
  const Kernel kernel{1, {1, 1, 1}, {64, 1, 1}};
  EXPECT_EQ(words_for({kernel.print({}, 0, middle_, 0xffff0000), kernel.print({}, 0, finish_, 0x5555),
                       kernel.print({}, 0, finish_, 0xaaaa), kernel.print({}, 1, finish_again_, 6)}),
            "launch 1: 1 block of 64 threads, 2 warps\n"
            "2 warps last logged at step.cu:30: block 0\n"
            "  | another format, 34\n");
}

TEST_F(Surveying, TheLargestGridIsCountedExactly) {
  const Kernel kernel{1, {0x7fffffff, 65535, 65535}, {1024, 1, 1}};
  EXPECT_EQ(words_for({kernel.print({0x7ffffffe, 65534, 65534}, 31, start_)}),
            "launch 1: 2147483647x65535x65535 blocks of 1024 threads, 295138897911382802400 warps\n"
            "1 warp last logged at step.cu:10: block (2147483646,65534,65534) warp 31\n"
            "  | thread 992 is at 10\n"
            "295138897911382802399 warps never logged: blocks (0,0,0)-(2147483645,65534,65534); "
            "block (2147483646,65534,65534) warps 0-30\n");
}

TEST_F(Surveying, OfLaunchesSideBySideTheHighestNumberIsTheNewestAndTheOthersAreNamed) {
  const Kernel done{4, {1, 1, 1}, {32, 1, 1}};
  const Kernel older{5, {1, 1, 1}, {32, 1, 1}};
  const Kernel newer{6, {2, 1, 1}, {32, 1, 1}};
  const std::vector frames{done.print({}, 0, start_), newer.print({}, 0, start_), older.print({}, 0, start_),
                           newer.print({1}, 0, middle_), older.print({}, 0, finish_)};
  EXPECT_EQ(words_for(frames),
            "launch 6: 2 blocks of 32 threads, 2 warps\n"
            "1 warp last logged at step.cu:10: block 0\n"
            "  | thread 0 is at 10\n"
            "1 warp last logged at step.cu:20: block 1\n"
            "  | thread 0 is at 20\n"
            "other launches have logged since it began, which --launch shows: 5\n");
  EXPECT_THAT(describe(report_of(frames, warps::Survey(5))), HasSubstr("1 warp last logged at step.cu:30"));
}

TEST_F(Surveying, AGraphsLaunchIsTheNewestWhenItIsReplayedHoweverManyOthersTheGraphHas) {
  for (const u32 others : {1, 500}) {
    const Kernel first{1, {2, 1, 1}, {32, 1, 1}};
    std::vector frames{first.print({0}, 0, start_), first.print({1}, 0, start_), first.print({0}, 0, finish_),
                       first.print({1}, 0, finish_)};
    for (u32 i = 0; i < others; ++i) frames.push_back(Kernel{2 + i, {1, 1, 1}, {1, 1, 1}}.print({}, 0, middle_));
    frames.insert(frames.end(),
                  {first.print({1}, 0, start_), first.print({0}, 0, start_), first.print({0}, 0, finish_)});
    EXPECT_THAT(words_for(frames), StartsWith("launch 1: 2 blocks of 32 threads, 2 warps\n"
                                              "1 warp last logged at step.cu:10: block 1\n"));
  }
}

TEST_F(Surveying, LaunchesWithOneNumberAndTwoShapesStayApart) {
  EXPECT_THAT(words_for({Kernel{1, {9, 1, 1}, {64, 1, 1}}.print({8}, 1, start_),
                         Kernel{1, {1, 1, 1}, {1, 1, 1}}.print({}, 0, finish_)}),
              StartsWith("launch 1: 1 block of 1 thread, 1 warp\n1 warp last logged at step.cu:30: block 0\n"));
}

TEST_F(Surveying, ARecordInPiecesShowsItsStart) {
  const Kernel kernel{1, {1, 1, 1}, {1, 1, 1}};
  EXPECT_THAT(
      words_for({kernel.write({}, 0, "start", detail::kUnfinished), kernel.write({}, 0, "end", detail::kResumed)}),
      HasSubstr("| start\n"));
}

TEST_F(Surveying, MemoryFollowsFromIrregularityAndPastItsLimitComesARefusal) {
  const Kernel kernel{1, {5000, 1, 1}, {64, 1, 1}};
  std::vector<std::string> scattered;
  for (u32 block = 0; block < 5000; block += 2) scattered.push_back(kernel.print({block}, 0, start_));
  EXPECT_THAT([&] { report_of(scattered, warps::Survey({}, 8)); },
              testing::ThrowsMessage<Error>(HasSubstr("scattered runs of blocks")));
  EXPECT_THAT(words_for(scattered), HasSubstr("block 10 warp 0; and 2494 more\n"));
  EXPECT_TRUE(report_of(scattered).groups.at(0).unlisted() == 1500);

  // An earlier launch makes room.
  for (u32 block = 0; block < 5000; ++block)
    scattered.push_back(Kernel{2, kernel.grid, {64, 1, 1}}.print({block}, 0, start_));
  EXPECT_THAT(describe(report_of(scattered, warps::Survey({}, 8))), HasSubstr("step.cu:10: blocks 0-4999 warp 0\n"));
}

TEST_F(Surveying, AWarpOutsideItsLaunchIsRefused) {
  const Kernel kernel{1, {2, 1, 1}, {64, 1, 1}};
  for (const std::string& frame : {kernel.write({2}, 0, ""), kernel.write({}, 2, ""), kernel.write({0, 1}, 0, ""),
                                   Kernel{1, {1, 1, 1}, {1024, 1024, 64}}.write({}, 31, "")}) {
    EXPECT_THROW(report_of({frame}), records::Corrupt);
  }
}

TEST_F(Surveying, RandomLaunchesGiveWhatATableOfEveryWarpDoes) {
  std::mt19937 random(5);
  const auto below = [&random](u32 bound) { return static_cast<u32>(random() % bound); };
  for (int round = 0; round < 100; ++round) {
    const Kernel kernel{1, {1 + below(12), 1, 1}, {1 + below(round % 2 == 0 ? 70 : 1024), 1, 1}};
    const u32 per_block = (kernel.block_shape[0] + 31) / 32;
    std::vector<u32> lines(std::size_t{kernel.grid[0]} * per_block);
    std::vector<std::string> frames;
    for (u32 left = 1 + below(100); left != 0; --left) {
      const u32 warp = below(lines.size());
      const CallSite& site = below(4) == 0 ? start_ : finish_;
      lines[warp] = site.line;
      frames.push_back(kernel.print({warp / per_block}, warp % per_block, site));
    }
    std::vector<u32> reported(lines.size(), 99);
    warps::WarpCount fewest = 0;
    for (const warps::Group& group : report_of(frames).groups) {
      const u32 line = group.site ? group.site->line : 0;
      EXPECT_TRUE(std::exchange(fewest, group.warps) <= group.warps);
      EXPECT_EQ(static_cast<long>(group.warps), std::ranges::count(lines, line));
      if (group.last) {
        EXPECT_EQ(lines.at((group.last->place.block[0] * per_block) + (group.last->place.thread[0] / 32)), line);
      }
      for (const auto [first, last, bits] : group.ranges) {
        for (detail::u64 warp = first * per_block; warp < (last + 1) * per_block; ++warp) {
          if (((bits >> (warp % per_block)) & 1) != 0) reported.at(warp) = line;
        }
      }
    }
    ASSERT_EQ(reported, lines);
  }
}

}  // namespace
}  // namespace perdix::test
