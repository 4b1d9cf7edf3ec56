#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include <array>
#include <ctime>
#include <thread>

#include "flags/times.hpp"
#include "os/clock.hpp"
#include "support/tmux.hpp"
#include "terminal/label.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t kNanosInSecond = 1'000'000'000;
constexpr std::uint64_t kNanosInMilli = 1'000'000;

class Times : public TmuxSandbox {
 protected:
  Times() { set_zone("XST-5:30"); }

  void set_zone(const std::string& zone) {
    set_variable("TZ", zone);
    tzset();
  }

  /// A time after all that has been written, and in an earlier millisecond than all that will be.
  static std::string boundary() {
    const std::uint64_t time = os::wall_time() + kNanosInMilli;
    EXPECT_TRUE(eventually([&] { return os::wall_time() > time + (2 * kNanosInMilli); }));
    return unix_time(time);
  }

  static std::string unix_time(std::uint64_t time) { return std::to_string(time).insert(10, "."); }

  static std::string stamp_of(const std::string& line) { return line.substr(0, line.find(' ')); }

  /// With a `T` for each line's time.
  static std::string masked(const std::string& text) {
    std::string rest;
    for (const std::string& line : split_lines(text)) {
      EXPECT_THAT(stamp_of(line), testing::MatchesRegex(R"([0-9-]{10}T[0-9:]{8}\.[0-9]{3}\+05:30)"));
      rest += 'T' + line.substr(stamp_of(line).size()) + '\n';
    }
    return rest;
  }
};

TEST_F(Times, AreReadAndWrittenInTheLocalZone) {
  set_zone("CET-1CEST,M3.5.0,M10.5.0/3");
  constexpr std::uint64_t kNoon = 1'798'887'600 * kNanosInSecond;  // 2027-01-02 12:00 there.
  constexpr std::uint64_t kHour = 3600 * kNanosInSecond;
  EXPECT_EQ(terminal::time_label(kNoon + 7'999'999), "2027-01-02T12:00:00.007+01:00 ");
  for (const char* noon : {"2027-01-02T12:00:00.000+01:00", "2027-01-02 12:00", "2027-01-02t11:00:00z", "12:00", "1h",
                           "2027-01-02 05:30:00 -0530", "11:00Z", "1798887600", "@1798887600.0", " 12:00:00 "}) {
    EXPECT_EQ(flags::parse_start(noon, kNoon + kHour), kNoon) << noon;
  }
  EXPECT_EQ(flags::parse_start("2027-01-02", kNoon), kNoon - (12 * kHour));
  EXPECT_EQ(flags::parse_start("2027-07-02 12:00", kNoon), kNoon + (((181 * 24) - 1) * kHour));
  EXPECT_EQ(flags::parse_start("23:00", kNoon), kNoon - (13 * kHour));
  EXPECT_EQ(flags::parse_start("1900-01-01", kNoon), 0U);
  EXPECT_EQ(flags::parse_end("12:00:00.007", kNoon, std::nullopt), kNoon + 7'999'999);
  EXPECT_EQ(flags::parse_end("23:00", kNoon, "2d"), kNoon + (11 * kHour));
  EXPECT_EQ(flags::parse_end("23:00", kNoon, "22:00"), kNoon - (13 * kHour));
  EXPECT_EQ(flags::parse_end("1:00", kNoon, "22:00"), kNoon - (11 * kHour));
  for (const char* bad : {"24:00", "12:60", "12:5", "2027-02-30", "2027-01-02T", "12:00+1", "12:00:00.", "@", "noon"}) {
    EXPECT_THROW(flags::parse_start(bad, kNoon), Error) << bad;
  }
}

TEST_F(Times, EachLineHasThatOfTheLastRecordThatDrewOnIt) {
  Producer producer;
  const Stream log = producer.open("g/log");
  const std::string before = boundary();
  log.write("one\n10%");
  const std::string between = boundary();
  log.write("\r\x1b[31m99%\x1b[m\n\nlast", Level::warning);
  producer.open("g/other").write("x\n");
  producer.close();

  EXPECT_EQ(masked(output_of({"cat", "-t", "g/log"})), "T one\nT \x1b[31m99%\x1b[0m\nT \nT last\n");
  EXPECT_EQ(masked(output_of({"cat", "--timestamps", "--plain", "-f", "g/log"})), "T one\nT 99%\nT \nT last\n");
  for (const char* form : {"--plain", "-f"}) {
    EXPECT_THAT(sorted(split_lines(masked(output_of({"tail", "-t", "-1", form, "g"})))),
                ElementsAre("T g/log   | warning: last", "T g/other | x"));
    const std::vector<std::string> lines = split_lines(output_of({"cat", "-t", form, "g/log"}));
    EXPECT_GT(flags::parse_start(stamp_of(lines.at(0)), 0), flags::parse_start(before, 0));
    EXPECT_LT(flags::parse_start(stamp_of(lines.at(0)), 0), flags::parse_start(between, 0));
    EXPECT_GT(flags::parse_start(stamp_of(lines.at(1)), 0), flags::parse_start(between, 0));
  }
  for (const char* form : {"--raw", "--json", "--screen"}) {
    const Outcome outcome = perdix({"cat", "--timestamps", form, "g/log"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("--timestamps"), HasSubstr(form)));
  }
}

TEST_F(Times, ABulkReadGivesEachRecordItsOwnAndAPrintedOneSelectsItsLine) {
  Producer producer;
  const Stream log = producer.open("log");
  for (int i = 0; i < 300; ++i) {
    if (i == 150 || i == 151) boundary();
    log.write(std::to_string(i) + '\n');
  }
  for (const char* form : {"--plain", "--level=trace"}) {
    const std::string stamp = stamp_of(split_lines(output_of({"cat", "-t", form, "log"})).at(150));
    EXPECT_EQ(output_of({"cat", "--since", stamp, "--until", stamp, form, "log"}), "150\n");
    EXPECT_EQ(output_of({"tail", "-2", "--until", stamp, form, "log"}), "149\n150\n");
  }
  EXPECT_THAT(perdix({"cat", "--since", "1m", "--until", "2m", "log"}).err, HasSubstr("is earlier than --since"));
}

TEST_F(Times, ALineThatACursorHoldsKeepsItsOwn) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("half");
  const std::string between = boundary();
  EXPECT_EQ(output_of({"cat", "-t", "--cursor", "text", "log"}), "");
  EXPECT_EQ(output_of({"cat", "-t", "--cursor", "plain", "--plain", "log"}), "");
  log.write("\n");
  for (const std::string& line : {output_of({"cat", "-t", "--cursor", "text", "log"}),
                                  output_of({"cat", "-t", "--cursor", "plain", "--plain", "log"})}) {
    EXPECT_EQ(masked(line), "T half\n");
    EXPECT_LT(flags::parse_start(stamp_of(line), 0), flags::parse_start(between, 0));
  }
}

TEST_F(Times, ABarIsRedrawnBehindItsTimeOnATerminal) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("one\n10%");
  start_pane("pane", 60, 5, command({"cat", "-f", "-t", "log"}));
  screen_with("pane", "10%");
  log.write("\r99%");
  const std::string shown = screen_with("pane", "99%");
  EXPECT_EQ(masked(shown.substr(0, shown.find('%') + 1) + '\n'), "T one\nT 99%\n");
}

TEST_F(Times, ACursorStopsBeforeWhatIsLaterThanUntil) {
  Producer producer;
  const Stream a = producer.open("g/a");
  const Stream b = producer.open("g/b");
  const std::string start = boundary();
  a.write("1\n");
  const std::string first = boundary();
  a.write("2\n");
  b.write("3\n");
  const std::string second = boundary();
  const std::string rest(100'000, 'x');
  for (int i = 0; i < 100; ++i) a.write(rest.substr(0, 1000));
  producer.close();

  EXPECT_EQ(output_of({"cat", "--cursor", "c", "--until", start, "g"}), "");
  EXPECT_EQ(output_of({"cat", "--cursor", "c", "--until", first, "g"}), "g/a | 1\n");
  EXPECT_EQ(output_of({"cat", "--cursor", "c", "--until", second, "-f", "g"}), "g/a | 2\ng/b | 3\n");
  EXPECT_TRUE(output_of({"cat", "--cursor", "c", "g/a"}) == rest);
  for (const std::string lines : {"0", "1"}) {
    EXPECT_EQ(output_of({"tail", "--cursor", lines, "-n", lines, "--until", second, "g/a"}), lines == "1" ? "2\n" : "");
    EXPECT_TRUE(output_of({"cat", "--cursor", lines, "g/a"}) == rest) << lines;
  }
}

TEST_F(Times, AFollowerEndsOnceUntilHasPassedWithAllThatCameBefore) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("0\n");
  const std::uint64_t end = os::wall_time() + (kNanosInSecond / 2);
  const std::string until = unix_time(end);
  Process follower(command({"cat", "-f", "--until", until, "log"}));
  Process with_cursor(command({"cat", "-F", "--cursor", "c", "--until", until, "log"}));
  std::string in_time = "0\n";
  for (int i = 1; os::wall_time() < end + (10 * kNanosInMilli); ++i) {
    log.write(std::to_string(i) + '\n');
    if (os::wall_time() < end) in_time += std::to_string(i) + '\n';
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  log.write("late\n");
  const std::array outcomes{follower.finish(), with_cursor.finish()};
  for (const Outcome& outcome : outcomes) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::AllOf(testing::StartsWith(in_time), testing::Not(HasSubstr("late"))));
  }
  EXPECT_EQ(outcomes[1].out + output_of({"cat", "--cursor", "c", "log"}), raw("log"));
}

}  // namespace
}  // namespace perdix::test
