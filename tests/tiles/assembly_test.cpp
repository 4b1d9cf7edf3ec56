// From frames to tiles. Most launches here have blocks of two threads.
#include <gmock/gmock.h>

#include <random>

#include "tiles/collector.hpp"
#include "tiles/triton_frames.hpp"

namespace perdix::tiles {
namespace {

using test::Element;
using test::Kernel;
using test::TritonCall;
using testing::ElementsAre;

class Assembly : public testing::Test {
 protected:
  void take(const std::string& frames) { collector_.take({.what = streams::Frames{frames}}); }
  void gap() { collector_.take({.what = streams::Gap{"dropped", {1, 48}}}); }
  void end(const std::string& reason = "") { collector_.take({.what = streams::Ending{.reason = reason}}); }

  /// One thread prints these indexes, each with the value `base + index`.
  void print(u32 thread, const std::vector<u32>& indexes, u64 base) {
    take(call_.definition_frame());
    for (const u32 index : indexes) take(call_.frame(kernel_, program_, thread, {{{index}, base + index}}));
  }
  void print_four(u64 base) {
    print(0, {0, 1}, base);
    print(1, {2, 3}, base);
  }

  /// Each as its elements, and what is not proven about it.
  std::vector<std::string> tiles() {
    std::vector<std::string> all;
    collector_.for_each_tile([&all](const Tile& tile) {
      std::string& text = all.emplace_back();
      for (std::size_t at = 0; at < tile.states.size(); ++at) {
        const std::array<std::string, 3> words{"-", std::to_string(tile.bits[at]), "?"};
        text += (at == 0 ? "" : " ") + words.at(static_cast<std::size_t>(tile.states[at]));
      }
      text += std::string(tile.follows_gap ? " gap" : "") + (tile.may_be_larger ? " larger" : "");
    });
    return all;
  }

  Collector collector_;
  Kernel kernel_{1, {4, 1, 1}, {2, 1, 1}};
  Index3 program_{};
  TritonCall call_{"(%1u) x: %i", 'i'};
};

TEST_F(Assembly, ALoopOfProductsComesBackExactlyHoweverItsWarpsInterleave) {
  constexpr u32 kElements = 64 * 32;
  kernel_.block_shape = {128, 1, 1};
  call_ = {"(%2u, %2u) product: %f"};
  take(call_.definition_frame());
  std::mt19937_64 random(1);
  std::vector<std::vector<u64>> expected(3, std::vector<u64>(kElements));
  std::array<std::deque<std::string>, 4> warps;
  for (std::vector<u64>& tile : expected) {
    for (u32 first = 0; first < kElements; first += 32) {
      std::vector<Element> lanes;
      for (u32 at = first; at < first + 32; ++at) lanes.push_back({{at % 64, at / 64}, random()});
      for (const Element& lane : lanes) tile[(lane.index[0] * 32) + lane.index[1]] = lane.bits;
      warps.at(first % 128 / 32).push_back(call_.frame(kernel_, {}, first % 128, lanes));
    }
  }
  for (std::size_t left = 3 * kElements / 32; left != 0;) {
    std::deque<std::string>& warp = warps.at(random() % warps.size());
    for (u64 burst = random() % 40; burst != 0 && !warp.empty(); --burst, --left, warp.pop_front()) take(warp.front());
  }
  end();
  std::vector<std::vector<u64>> found;
  collector_.for_each_tile([&found](const Tile& tile) {
    EXPECT_EQ(tile.shape, (Shape{64, 32}));
    EXPECT_TRUE(tile.is_complete());
    found.push_back(tile.bits);
  });
  EXPECT_EQ(found, expected);
}

TEST_F(Assembly, EqualRepeatsCollapseAndDifferingOnesAreMarked) {
  print(0, {0, 1}, 10);
  print(1, {0}, 10);
  print(1, {1}, 20);
  end();
  EXPECT_THAT(tiles(), ElementsAre("10 ?"));
}

TEST_F(Assembly, ALoopThatPrintsTheSameValuesGivesATileEachTime) {
  for (int time = 0; time < 40; ++time) print_four(10);
  end();
  EXPECT_EQ(tiles(), std::vector<std::string>(40, "10 11 12 13"));
}

TEST_F(Assembly, AnElementInTwoRegistersOfAThreadIsOnePrint) {
  for (const u64 base : {10, 10, 20}) {
    print(0, {0, 0, 1, 1}, base);
    print(1, {2, 2, 3, 3}, base);
  }
  end();
  EXPECT_THAT(tiles(), ElementsAre("10 11 12 13", "10 11 12 13", "20 21 22 23"));
}

TEST_F(Assembly, CallsWithOneLabelStayApartWhateverTheirLayoutsAndShapes) {
  print(0, {0}, 10);
  print(1, {1}, 10);
  print(0, {0}, 10);
  print(0, {1}, 20);
  print(1, {2, 3}, 20);
  print(0, {0, 2}, 30);
  print(1, {1, 3}, 30);
  end();
  EXPECT_THAT(tiles(), ElementsAre("10 11", "10 21 22 23", "30 31 32 33"));
}

TEST_F(Assembly, LaunchesAndProgramsThatRunSideBySideStayApart) {
  for (const u32 thread : {0, 1}) {
    for (const u32 launch : {1, 2}) {
      for (const u32 program : {1, 0}) {
        kernel_.launch = launch;
        program_ = {program};
        print(thread, {thread}, (launch * 100) + (program * 10));
      }
    }
  }
  end();
  EXPECT_THAT(tiles(), ElementsAre("100 101", "110 111", "200 201", "210 211"));
}

TEST_F(Assembly, TheBlocksOfAClusterMakeOneProgram) {
  take(call_.definition_frame());
  for (const u64 base : {10, 20}) {
    for (const u32 block : {1, 0}) {
      const u32 at = 2 * block;
      take(call_.frame(kernel_, {}, 0, {{{at}, base + at}, {{at + 1}, base + at + 1}}, Index3{block}));
    }
  }
  end();
  EXPECT_THAT(tiles(), ElementsAre("10 11 12 13", "20 21 22 23"));
}

TEST_F(Assembly, AThreadThatFellBehindLeavesItsElementsMissingAndTheShapeAsItWas) {
  print_four(10);
  print_four(20);
  print(0, {0, 1}, 30);
  end("an illegal access");
  EXPECT_THAT(tiles(), ElementsAre("10 11 12 13", "20 21 22 23", "30 31 - -"));
}

TEST_F(Assembly, AProgramThatIsNotSelectedStillGivesTheShape) {
  collector_ = Collector({.program = Index3{1}});
  print_four(10);
  program_ = {1};
  print(0, {0, 1}, 20);
  end();
  EXPECT_THAT(tiles(), ElementsAre("20 21 - -"));
}

TEST_F(Assembly, AShapeIsProvenOnlyOnceItsLaunchHasEnded) {
  print_four(10);
  EXPECT_THAT(tiles(), ElementsAre("10 11 12 13 larger"));
  kernel_.launch = 2;
  print_four(20);
  gap();
  end();
  EXPECT_THAT(tiles(), ElementsAre("10 11 12 13", "20 21 22 23 larger"));
}

TEST_F(Assembly, ASinglePrintWithAGapIsOneTileThatSaysSo) {
  print(0, {0, 1}, 10);
  gap();
  print(1, {3}, 10);
  end();
  EXPECT_THAT(tiles(), ElementsAre("10 11 - 13 gap larger"));
}

TEST_F(Assembly, LinesAfterAGapInALoopNeverFillAnEarlierPrint) {
  print_four(10);
  print(0, {0, 1}, 20);
  print(1, {2}, 20);
  gap();
  print(0, {1}, 30);
  print_four(40);
  end();
  const std::vector<std::string> expected{"10 11 12 13", "20 21 22 -", "- 31 - - gap", "40 41 42 43 gap"};
  EXPECT_EQ(tiles(), expected);
  EXPECT_EQ(tiles(), expected);
}

TEST_F(Assembly, AGapCastsNoDoubtOnLaunchesThatBeginAfterItIsOver) {
  gap();
  print(1, {3}, 10);
  print_four(20);
  kernel_.launch = 2;
  print_four(30);
  end();
  EXPECT_THAT(tiles(), ElementsAre("- - - 13 gap larger", "20 21 22 23 gap larger", "30 31 32 33"));
}

TEST_F(Assembly, ALaterLaunchThatLacksLinesIsDoubtedAfterAll) {
  gap();
  print_four(10);
  kernel_.launch = 2;
  print(1, {3}, 20);
  print_four(30);
  end();
  EXPECT_THAT(tiles(), ElementsAre(testing::_, "- - - 23 gap", "30 31 32 33 gap"));
}

TEST_F(Assembly, IndexesThatNoTileHasAreRefusedOrCounted) {
  print(0, {8}, 0);
  EXPECT_EQ(collector_.contents().unreadable, 1);
  call_ = {"(%7u, %7u) huge: %f"};
  take(call_.definition_frame() + call_.frame(kernel_, {}, 0, {{{1, 1}, 0}}));
  EXPECT_THAT([this] { tiles(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("more than any tile")));
}

}  // namespace
}  // namespace perdix::tiles
