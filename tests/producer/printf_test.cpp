// PERDIX_PRINTF from host threads, through the real daemon.
#include <gmock/gmock.h>

#include <perdix/global.hpp>
#include <perdix/perdix.hpp>

#include <array>
#include <cinttypes>
#include <thread>

#include "producer/printf_cases.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class Printf : public Sandbox {};

TEST_F(Printf, GivesWhatGlibcDoes) {
  Producer producer;
  Stream log = producer.open("log");
  print_cases(log.writer(), "a string");
  log.close();
  EXPECT_EQ(raw("log"), expected_cases("a string"));
}

TEST_F(Printf, EachRecordKnowsItsFileLineAndLevel) {
  Producer producer;
  const Stream log = producer.open("log");
  const Writer out = log.writer();
  const int line = __LINE__ + 1;
  EXPECT_TRUE(PERDIX_PRINTF(out.with(Role::user), "in %s\n", __func__));
  PERDIX_TRACE(out, "0");
  PERDIX_DEBUG(out, "%d", 1);
  PERDIX_INFO(out, "%" PRIu64, std::uint64_t{2});
  PERDIX_WARNING(out, "%c", '3');
  PERDIX_ERROR(out, "%.0f", 4.0F);

  const std::vector<Fields> lines = records("log");
  ASSERT_EQ(lines.size(), 6);
  EXPECT_EQ(lines[0].at("text"), "in TestBody\n");
  EXPECT_EQ(lines[0].at("role"), "user");
  EXPECT_THAT(lines[0].at("file"), EndsWith("printf_test.cpp"));
  const std::array levels{"trace", "debug", "info", "warning", "error"};
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(lines[i + 1].at("text"), std::to_string(i));
    EXPECT_EQ(lines[i + 1].at("level"), levels.at(i));
    EXPECT_EQ(lines[i + 1].at("line"), std::to_string(line + i + 1));
  }
}

TEST_F(Printf, ADisabledLevelWritesNothingAndEvaluatesNoArgument) {
  const auto print_each_level = [](const char* name) {
    Producer producer({.lowest_level = Level::info});
    const Stream log = producer.open(name);
    int evaluated = 0;
    PERDIX_DEBUG(log.writer(), "debug %d\n", ++evaluated);
    PERDIX_INFO(log.writer(), "info %d\n", ++evaluated);
    PERDIX_ERROR(log.writer(), "error %d\n", ++evaluated);
    log.write("plain\n", Level::debug);
    return raw(name);
  };
  EXPECT_EQ(print_each_level("chosen"), "info 1\nerror 2\n");
  set_variable("PERDIX_LOWEST_LEVEL", "WARN");
  EXPECT_EQ(print_each_level("raised"), "error 1\n");
  set_variable("PERDIX_LOWEST_LEVEL", "debug");
  EXPECT_EQ(print_each_level("lowered"), "debug 1\ninfo 2\nerror 3\nplain\n");
  set_variable("PERDIX_LOWEST_LEVEL", "loud");
  testing::internal::CaptureStderr();
  EXPECT_EQ(print_each_level("mistyped"), "info 1\nerror 2\n");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("'loud' is not trace"));
}

TEST_F(Printf, StringsLongerThanAFrameStayWholeAmongOtherThreads) {
  Producer producer({.ring_bytes = 64 << 10});
  const Stream log = producer.open("log");
  std::vector<std::string> expected;
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    const std::string text(20'001 + 30'000 * thread, static_cast<char>('a' + thread));
    for (int round = 0; round < 20; ++round) expected.push_back(glibc("<%s|%d|%s>", text.c_str(), round, "end"));
    threads.emplace_back([text, out = log.writer()] {
      for (int round = 0; round < 20; ++round) PERDIX_PRINTF(out, "<%s|%d|%s>\n", text.c_str(), round, "end");
    });
  }
  threads.clear();
  EXPECT_TRUE(sorted(split_lines(raw("log"))) == sorted(expected));
}

void print_numbers(const Writer& out, int from, int to) {
  for (int number = from; number < to; ++number) PERDIX_PRINTF(out, "number %d\n", number);
}

TEST_F(Printf, AFormatOutlivesTheDaemonThatWasSentIt) {
  Producer producer;
  const Stream first = producer.open("first");
  const Stream second = producer.open("second");
  print_numbers(first.writer(), 0, 1);
  ASSERT_TRUE(producer.flush());
  kill_daemon();
  print_numbers(second.writer(), 1, 2);
  ASSERT_TRUE(producer.flush());
  EXPECT_EQ(raw("second"), "number 1\n");
}

TEST_F(Printf, AFormatOutlivesTheHistoryThatFirstHeldIt) {
  set_variable("PERDIX_RETAIN", "4M");
  Producer producer;
  const Stream log = producer.open("log");
  print_numbers(log.writer(), 0, 200'000);
  ASSERT_TRUE(producer.flush());
  const Outcome all = perdix({"cat", "log"});
  EXPECT_THAT(all.err, HasSubstr("expired"));
  EXPECT_THAT(all.out, EndsWith("number 199998\nnumber 199999\n"));
  EXPECT_EQ(output_of({"tail", "-n", "1", "log"}), "number 199999\n");
}

TEST_F(Printf, LinesAndTheGapAddUpAlsoWhereTheDefinitionIsDropped) {
  Producer producer({.ring_bytes = 64 << 10, .overflow = Overflow::drop});
  Stream log = producer.open("log");
  ASSERT_TRUE(producer.flush());
  const auto print_late = [out = log.writer()](int number) { return PERDIX_PRINTF(out, "late %d\n", number); };
  {
    const Frozen frozen(daemon_pid());
    print_numbers(log.writer(), 0, 2000);
    EXPECT_FALSE(print_late(1));
  }
  ASSERT_TRUE(producer.flush());
  EXPECT_TRUE(print_late(2));
  log.close();
  EXPECT_THAT(raw("log"), EndsWith("late 2\n"));
  const Fields stream = listing("log");
  EXPECT_NE(stream.at("dropped"), "0");
  EXPECT_EQ(std::stoi(stream.at("records")) + std::stoi(stream.at("dropped")), 2002);
}

TEST_F(Printf, WithNoDaemonItPrintsToStandardOutput) {
  set_variable("PERDIX_DAEMON", folder() / "missing");
  testing::internal::CaptureStdout();
  {
    Producer producer;
    const Stream log = producer.open("log");
    print_cases(log.writer(), "a string");
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), expected_cases("a string"));
}

TEST_F(Printf, TheFormWithNoHandleWritesToTheGlobalStream) {
  {
    const GlobalStream global("log");
    EXPECT_THROW(GlobalStream("another"), Error);
    EXPECT_TRUE(perdix_printf("%d\n", 1));
    PERDIX_ERROR(global_writer(), "two\n");
  }
  EXPECT_FALSE(perdix_printf("%d\n", 3));
  EXPECT_EQ(raw("log"), "1\ntwo\n");
  EXPECT_EQ(listing("log").at("state"), "ended");
}

}  // namespace
}  // namespace perdix::test
