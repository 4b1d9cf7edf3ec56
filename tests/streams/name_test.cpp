#include "streams/name.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <perdix/error.hpp>

#include "streams/pattern.hpp"

namespace perdix::streams {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool matches(std::string_view pattern, std::string_view name, std::string_view existing = {}) {
  return Pattern(pattern, [&](std::string_view text) { return text == existing; }).matches(name);
}

TEST(Name, MayBeAnyPrintableUtf8UpTo255Bytes) {
  for (const std::string name : {"train/loss/rank3", "日本語 と spaces", "../../etc/passwd", "/a//b/", "a*b@1", "-n"}) {
    EXPECT_NO_THROW(check_name(name)) << name;
  }
  EXPECT_NO_THROW(check_name(std::string(255, 'x')));
}

TEST(Name, ARefusalSaysWhatIsWrong) {
  const auto expect_refused = [](const std::string& name, const char* why) {
    EXPECT_THAT([&] { check_name(name); }, ThrowsMessage<Error>(HasSubstr(why)));
  };
  expect_refused("", "empty");
  expect_refused(std::string(256, 'x'), "has 256");
  expect_refused("a\nb", "'a\\x0ab'");
  expect_refused("a\x1b[31m", "control");
  expect_refused("c1\xc2\x9b", "control");
  expect_refused("caf\xe9", "UTF-8");
  EXPECT_THROW(check_labels({{"", "v"}}), Error);
  EXPECT_THROW(check_labels({{"k", std::string("a\0b", 3)}}), Error);
  EXPECT_THROW(check_labels({{"k", std::string(4096, 'v')}}), Error);
}

TEST(Name, ANumberNeverCutsACharacterOrPassesTheLimit) {
  EXPECT_EQ(numbered_name("job", 2), "job-2");
  EXPECT_EQ(numbered_name(std::string(252, 'x') + "日", 2), std::string(252, 'x') + "-2");
}

TEST(Name, SortsNumbersByValueAndKeepsGroupsTogether) {
  std::vector<std::string> names{"rank10", "a-b", "rank2", "a/b", "rank02", "a", "rank", "rank99999999999999999999"};
  std::ranges::sort(names, natural_less);
  EXPECT_THAT(names, ElementsAre("a", "a/b", "a-b", "rank", "rank02", "rank2", "rank10", "rank99999999999999999999"));
}

TEST(Pattern, MatchesWholePartsAndAllBelowThem) {
  EXPECT_TRUE(matches("agent1", "agent1"));
  EXPECT_TRUE(matches("agent1", "agent1/tools"));
  EXPECT_TRUE(matches("agent1/", "agent1/tools"));
  EXPECT_FALSE(matches("agent1", "agent10"));
  EXPECT_FALSE(matches("loss", "train/loss"));
  EXPECT_FALSE(matches("", "train"));
}

TEST(Pattern, OneStarStopsAtASlashAndTwoDoNot) {
  EXPECT_TRUE(matches("*/loss", "train/loss/rank3"));
  EXPECT_TRUE(matches("agent*", "agent10/tools"));
  EXPECT_FALSE(matches("*/loss", "a/b/loss"));
  EXPECT_FALSE(matches("t*s", "train/loss"));
  EXPECT_TRUE(matches("t**s", "train/loss"));
  EXPECT_TRUE(matches("**/loss", "a/b/loss"));
  EXPECT_TRUE(matches("**/loss", "loss"));
  EXPECT_TRUE(matches("a/**/z", "a/z"));
  EXPECT_FALSE(matches("**/loss", "a/gloss"));
  EXPECT_FALSE(matches("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(255, 'a')));
}

TEST(Pattern, AnExactNameWinsOverAGlobOrARun) {
  EXPECT_FALSE(matches("a*", "ab", "a*"));
  EXPECT_TRUE(matches("a*", "a*", "a*"));
  EXPECT_TRUE(matches("job@2", "job"));
  EXPECT_FALSE(matches("job@2", "job", "job@2"));
  EXPECT_TRUE(matches("a/", "a/", "a/"));
  EXPECT_TRUE(matches("me@host", "me@host"));
}

TEST(Pattern, SuggestsOnlyANameThatIsNear) {
  EXPECT_EQ(nearest_name("trian/loss", {"eval/loss", "train/loss"}), "train/loss");
  EXPECT_EQ(nearest_name("x", {"y", "train/loss"}), std::nullopt);
}

}  // namespace
}  // namespace perdix::streams
