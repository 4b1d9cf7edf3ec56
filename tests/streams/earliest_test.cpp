#include "streams/earliest.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace perdix::streams {
namespace {

std::string job_named(const std::string& name) { return job_of({.definition = {.name = name}}); }

TEST(Earliest, NamesAreOfOneJobIfOnlyTheirRanksDiffer) {
  for (const auto& [a, b] : {std::pair{"train/rank0", "train/rank17"}, std::pair{"rank1", "rank2"},
                             std::pair{"rank1/loss", "rank2/loss"}, std::pair{"t/rank1-2", "t/rank2-2"}}) {
    EXPECT_NE(job_named(a), "") << a;
    EXPECT_EQ(job_named(a), job_named(b)) << a;
  }
  EXPECT_NE(job_named("a/rank0"), job_named("b/rank0"));
  EXPECT_NE(job_named("lora/rank8/rank0"), job_named("lora/rank16/rank0"));
  for (const char* name : {"train", "frank1", "train/rank", "train/rank1x", "/"})
    EXPECT_EQ(job_named(name), "") << name;
}

TEST(Earliest, AHostBeforeTheNameDoesNotCount) {
  const Info bridged{.definition = {.name = "node1/train/rank8", .imported = Provenance{"node1"}}};
  EXPECT_EQ(job_of(bridged), job_named("train/rank0"));
  EXPECT_EQ(job_of({.definition = {.name = "node2/train/rank8"}}, "node2/"), job_named("train/rank0"));
}

TEST(Earliest, TheWinnerDoesNotDependOnTheOrder) {
  // Pair by pair, each of the first three beats another.
  std::vector<Occurrence> all{{"a", 9, 10}, {"", 1, 20}, {"a", 8, 30}, {"a", std::nullopt, 40}};
  do {
    EXPECT_EQ(all[find_earliest(all)].time, 20U);
  } while (std::ranges::next_permutation(all, {}, &Occurrence::time).found);
}

}  // namespace
}  // namespace perdix::streams
