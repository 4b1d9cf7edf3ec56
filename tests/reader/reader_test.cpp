// The reader for programs. python/tests/test_reader.py has more, through the C API.
#include <gmock/gmock.h>

#include <perdix/perdix.hpp>
#include <perdix/reader.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using Reading = Sandbox;

static_assert(std::ranges::input_range<EventReader>);

TEST_F(Reading, AFormattedRecordHasAValueForEachConversion) {
  Producer producer;
  Stream log = producer.open("k");
  const char* const none = nullptr;
  const std::uint32_t line = __LINE__ + 1;
  PERDIX_PRINTF(log.writer(), "%d %u %hhd %llx %*.1f %.1f %.2s %s %c%%\n", -1, ~0U, 255, ~0ULL, 4, 0.1F, 0.1, "abc",
                none, 'A');
  log.close();

  const Event event = EventReader({"k"}).next().value();
  EXPECT_EQ(event.text, "-1 4294967295 -1 ffffffffffffffff  0.1 0.1 ab (null) A%\n");
  const std::vector<Value> expected{
      std::int64_t{-1}, std::uint64_t{~0U}, std::int64_t{-1}, ~std::uint64_t{0}, double{0.1F}, 0.1, std::string("ab"),
      nullptr,          std::uint64_t{'A'}};
  EXPECT_TRUE(event.values == expected);
  EXPECT_THAT(event.file, testing::EndsWith("reader_test.cpp"));
  EXPECT_THAT(event.line, testing::AllOf(testing::Ge(line), testing::Le(line + 1)));
  EXPECT_THAT(
      output_of({"cat", "--json", "k"}),
      testing::HasSubstr(R"("values":[-1,4294967295,-1,18446744073709551615,0.10000000149011612,0.1,"ab",null,65])"));
}

TEST_F(Reading, ARecordThatCameInPiecesHasItsValues) {
  Producer producer({.ring_bytes = std::size_t{64} << 10});
  Stream log = producer.open("k");
  const std::string text(20'000, 'x');
  PERDIX_PRINTF(log.writer(), "%s %d", text.c_str(), 7);
  EXPECT_TRUE(EventReader({"k"}).next().value().values == (std::vector<Value>{text, std::int64_t{7}}));
}

TEST_F(Reading, StreamsAreMergedByTimeAndEachEndsOnce) {
  Producer producer;
  Stream a = producer.open("g/a");
  Stream b = producer.open("g/b");
  a.write("1");
  b.write("2");
  a.write("3");
  a.close();
  b.write("4");
  std::vector<std::string> events;
  for (const Event& event : EventReader({"g"})) events.push_back(event.stream + ' ' + event.text + event.reason);
  EXPECT_THAT(events, ElementsAre("g/a 1", "g/b 2", "g/a 3", "g/a closed", "g/b 4"));
}

TEST_F(Reading, PollingNeverWaitsAndAFollowerStopsAtTheEnd) {
  Producer producer;
  Stream log = producer.open("a");
  EventReader reader({"a"}, {.follow = Follow::until_ended});
  EXPECT_FALSE(reader.poll());
  EXPECT_FALSE(reader.is_done());
  log.write("text");
  EXPECT_EQ(reader.next().value().text, "text");
  log.close("why");
  const Event end = reader.next().value();
  EXPECT_EQ(end.reason + ", " + end.message, "error, failed: why");
  EXPECT_FALSE(reader.next());
  EXPECT_TRUE(reader.is_done());
}

TEST_F(Reading, AReadThatTheDaemonsStopCutsShortThrowsAfterWhatCame) {
  Producer producer;
  Stream log = producer.open("a");
  log.write("text");
  EventReader reader({"a"}, {.follow = Follow::until_ended});
  EXPECT_EQ(reader.next().value().text, "text");
  output_of({"stop", "--force"});
  try {
    while (reader.next()) continue;
    ADD_FAILURE() << "it seemed to be complete";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("perdixd was stopped"));
  }
}

TEST_F(Reading, AFolderIsReadAndFollowed) {
  output_of({"pipe", "a"}, "text");
  output_of({"stop"});
  EXPECT_EQ(EventReader({"a"}, {.hosts = {"test-host"}}).next().value().text, "text");
  EXPECT_EQ(list_streams({}, {"test-host"}).at(0).bytes, 4U);
  EventReader follower({"b"}, {Follow::forever, {"test-host"}});
  output_of({"pipe", "b"}, "more");
  EXPECT_EQ(follower.next().value().text, "more");
}

}  // namespace
}  // namespace perdix::test
