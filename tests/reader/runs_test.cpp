// Naming earlier runs.
#include <gmock/gmock.h>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

class Runs : public Sandbox {
 protected:
  Runs() {
    for (const char* text : {"one\n", "two\n", "three\n"}) output_of({"pipe", "g/a"}, text);
    for (const char* text : {"four\n", "five\n"}) output_of({"pipe", "g/b"}, text);
  }
};

TEST_F(Runs, ANegativeNumberCountsBackFromEachNamesNewest) {
  EXPECT_EQ(raw("g/a@-1"), "two\n");
  EXPECT_EQ(output_of({"cat", "g@-1"}), "g/a@2 | two\ng/b@1 | four\n");
  EXPECT_EQ(output_of({"cat", "--host", "test-host", "g@-2"}), "one\n");
  EXPECT_EQ(output_of({"tail", "-f", "g/a@-1"}), "two\n");
  EXPECT_EQ(output_of({"cat", "--cursor", "c", "g/a@-1"}), "two\n");
  EXPECT_EQ(output_of({"cat", "--cursor", "c", "g/a@-1"}), "");
  EXPECT_THAT(perdix({"cat", "g/a@-3"}).err,
              HasSubstr("no stream matches 'g/a@-3'; 'perdix ls -a' lists the runs of 'g/a'"));
}

TEST_F(Runs, ARunThatHasBeenRemovedIsNotReplacedByAnEarlierOne) {
  output_of({"rm", "g/a@-1"});
  EXPECT_THAT(perdix({"cat", "g/a@-1"}).err, HasSubstr("no stream matches"));
  EXPECT_EQ(output_of({"cat", "g/a@*"}), "g/a@1 | one\ng/a   | three\n");
}

TEST_F(Runs, AStarTakesAllAndIsRefusedWhereOneIsWanted) {
  EXPECT_EQ(parse_json_lines(output_of({"ls", "--json", "g@*"})).size(), 5U);
  EXPECT_EQ(output_of({"cat", "--cursor", "c", "g/a@*"}), "one\ntwo\nthree\n");
  EXPECT_THAT(perdix({"cat", "--raw", "g/a@*"}).err, HasSubstr("3 streams match"));
}

TEST_F(Runs, ANameThatLooksLikeARunIsStillThatName) {
  output_of({"pipe", "g/a@-1"}, "own\n");
  EXPECT_EQ(raw("g/a@-1"), "own\n");
}

TEST_F(Runs, GrepSearchesEveryRunOnlyWithAll) {
  EXPECT_EQ(output_of({"grep", "^t"}), "g/a:1:three\n");
  EXPECT_EQ(output_of({"grep", "-a", "^t"}), "g/a@2:1:two\ng/a:1:three\n");
}

}  // namespace
}  // namespace perdix::test
