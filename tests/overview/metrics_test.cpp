#include <cfloat>
#include <cmath>

#include "overview/desk.hpp"
#include "overview/sparkline.hpp"
#include "overview/wording.hpp"

namespace perdix::overview {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Trend trend_of(const std::vector<double>& values) {
  Trend trend;
  for (const double value : values) trend.add(std::vector<Metric>{{"loss", value}}, "");
  return trend;
}

std::string bars_of(const std::vector<double>& values, int cells) {
  std::string text;
  for (const Words& cell : sparkline(trend_of(values), cells)) text += cell.text;
  return text;
}

void log_values(Desk& desk, const std::string& stream, const std::string& name, const std::vector<double>& values) {
  const streams::Key key = desk.key(stream);
  for (const double value : values) desk.overview.board().add_metrics(key, std::vector<Metric>{{name, value}});
}

void raise_alarm(Desk& desk, const std::string& stream, std::int64_t step, const std::string& words = "loss is nan") {
  streams::Info info = desk.stream(stream).info;
  info.attention = true;
  info.checkpoint = {.first_alarm = {{++desk.now, step, "step " + std::to_string(step) + ": " + words}}};
  desk.overview.board().update(info);
}

TEST(Metrics, TheDefaultIsTheLossElseOneLikeItElseTheFirstThatIsNoStep) {
  Trend trend;
  const auto after = [&](const std::vector<Metric>& metrics) {
    trend.add(metrics, "");
    return trend.empty() ? "" : trend.label() + " " + value_text(trend.latest());
  };
  EXPECT_EQ(after({{"step", 1.0}}), "");
  EXPECT_EQ(after({{"step", 2.0}, {"rate", 3.0}, {"epoch", 4.0}}), "rate 3");
  EXPECT_EQ(after({{"rate", 5.0}, {"val/Loss", 6.0}}), "val/Loss 6");
  EXPECT_EQ(after({{"train_loss", 7.0}}), "val/Loss 6");
  EXPECT_EQ(after({{"val/Loss", 8.0}, {"loss", std::int64_t{9}}}), "loss 9");
  EXPECT_EQ(trend.extremes(10).size(), 1U);
}

TEST(Metrics, AValueKeepsAllTheDigitsThatFit) {
  const std::vector<std::pair<double, std::string>> cases{
      {0, "0"},         {0.25314, "0.2531"},   {-0.25314, "-0.2531"}, {3e-4, "0.0003"}, {3.1234e-4, "3.12e-4"},
      {1e-5, "1e-5"},   {999.96, "1000"},      {1234567, "1234567"},  {-1e6, "-1e6"},   {12345678, "1.235e7"},
      {1e300, "1e300"}, {-DBL_MIN, "-2e-308"}, {-INFINITY, "-inf"},   {-NAN, "nan"}};
  for (const auto& [value, text] : cases) EXPECT_EQ(value_text(value), text);
}

TEST(Metrics, ASparklineSpansItsValues) {
  EXPECT_EQ(bars_of({0, 1, 2, 3, 4, 5, 6, 7}, 10), "▁▂▃▄▅▆▇█");
  EXPECT_EQ(bars_of({3, 3}, 10), "▁▁");
  EXPECT_EQ(bars_of({DBL_MAX, -DBL_MAX, -INFINITY, NAN}, 10), "█▁∞×");
  EXPECT_EQ(bars_of({1, NAN, INFINITY, 1, INFINITY, 1}, 2), "×∞");
}

TEST(Metrics, NoOddValueAmongTheRecentOnesIsSmoothedAway) {
  constexpr std::size_t kCount = 700;
  std::vector<double> falling(kCount);
  for (std::size_t i = 0; i < kCount; ++i) falling[i] = static_cast<double>(kCount - i);
  for (const int cells : {4, 9, 32}) {
    for (std::size_t at = kCount - Trend::kMaxValues; at < kCount; at += 7) {
      for (const double odd : {falling[at] + 400, falling[at] - 400, double{INFINITY}}) {
        std::vector<double> values = falling;
        values[at] = odd;
        const std::vector<Trend::Point> points = trend_of(values).extremes(cells);
        ASSERT_LE(points.size(), static_cast<std::size_t>(cells));
        ASSERT_THAT(points, testing::Contains(testing::Field(&Trend::Point::value, odd))) << cells << " " << at;
      }
    }
  }
}

TEST(Metrics, OldValuesAreForgotten) {
  std::vector<double> values(Trend::kMaxValues, 1);
  values[0] = NAN;
  EXPECT_EQ(bars_of(values, 4), "×▁▁▁");
  values.push_back(1);
  EXPECT_EQ(bars_of(values, 4), "▁▁▁▁");
}

TEST(Metrics, TheListNamesASharedMetricOnceAndOthersInTheirRows) {
  Desk desk;
  desk.write("plain", "hello\n");
  EXPECT_THAT(desk.body()[0], ContainsRegex("NEW  LAST LINE"));
  log_values(desk, "train", "loss", {8, 1});
  EXPECT_THAT(desk.screen(), ContainsRegex("NEW +loss +LAST LINE\n.*plain .* - +hello\n.*train .* 1 █▁\n"));
  log_values(desk, "eval", "top1", {0.5});
  EXPECT_THAT(desk.screen(), ContainsRegex("METRIC.*eval .*top1 +0.5 ▁\n.*train .*loss +1 █▁\n"));
}

TEST(Metrics, AValueIsWholeOrAbsentAtAnyWidthAndFortyColumnsHoldASparkline) {
  for (int columns = 1; columns <= 90; ++columns) {
    Desk desk({}, {columns, 8});
    log_values(desk, "train/rank0", "loss", {8, NAN, 0.7777});
    raise_alarm(desk, "train/rank1", 1);
    for (const char* key : {"1", "2", "Enter"}) {
      desk.press({key});
      const std::string screen = desk.screen();
      EXPECT_THAT(screen, Not(ContainsRegex("0\\.7{0,3}[^7]")));
      if (columns >= 40) {
        EXPECT_THAT(screen, HasSubstr("0.7777 █×▁"));
      }
    }
  }
}

TEST(Alarms, AGoesToTheEarliestFirstAndThenRoundTheFlags) {
  Desk desk;
  raise_alarm(desk, "t/rank0", 9);
  raise_alarm(desk, "t/rank1", 9);
  raise_alarm(desk, "t/rank2", 8);
  EXPECT_EQ(desk.body()[0], " first of 3  t/rank2 step 8: loss is nan");
  for (const char* selected : {"›!t/rank2", "›!t/rank0", "›!t/rank1"}) {
    desk.press({"a"});
    EXPECT_THAT(desk.screen(), HasSubstr(selected));
  }
  desk.press({"Enter"});
  EXPECT_EQ(desk.body()[0], " its first  step 9: loss is nan");
  desk.press({"q", "M", "f", "0", "Enter", "a"});
  EXPECT_THAT(desk.screen(), HasSubstr("› t/rank2"));
}

TEST(Alarms, LongWordsTakeASecondRowAndKeepTheirEnds) {
  Desk desk({}, {50, 12});
  raise_alarm(desk, "train", 1207, "first non-finite value in the output of layers.17.mlp.down_proj");
  EXPECT_EQ(desk.body()[0], " first  train");
  EXPECT_THAT(desk.body()[1], ContainsRegex("^ step 1207: .*….* layers.17.mlp.down_proj$"));
}

TEST(Alarms, AnEndedRankWithOneIsNotCrowdedOut) {
  Desk desk;
  for (std::uint64_t rank = 0; rank < 2 * kRecentlyEnded; ++rank) {
    streams::Info info{{rank + 1, 0}, {"t/rank" + std::to_string(rank)}};
    info.updated = rank;
    info.ending.emplace();
    if (rank == 0) info.checkpoint = {.first_alarm = {{1, 5, "step 5: loss is nan"}}};
    desk.overview.board().add(info);
  }
  EXPECT_EQ(desk.body()[0], " first  t/rank0 step 5: loss is nan");
}

}  // namespace
}  // namespace perdix::overview
