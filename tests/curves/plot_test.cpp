#include "metrics/plot.hpp"

#include <limits>
#include <random>
#include <set>

#include "curves/tables.hpp"
#include "utf8/utf8.hpp"

namespace perdix::test {
namespace {

using metrics::Plot;
using terminal::Canvas;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The first row that has `label` on its axis, from the field's left edge on.
std::u32string row_at(const Canvas& canvas, const std::string& label) {
  for (int row = 0; row < canvas.size().rows; ++row) {
    const std::string line = " " + canvas.text(row);
    const std::size_t found = line.find(" " + label + " ┤");
    if (found == std::string::npos) continue;
    std::u32string cells;
    for (std::string_view rest = std::string_view(line).substr(line.find("┤", found) + 3); !rest.empty();) {
      cells += text::take_character(rest);
    }
    return cells;
  }
  ADD_FAILURE() << "no row has the label " << label << ":\n" << metrics::lines_of(canvas, false);
  return {};
}

std::vector<int> marked_columns(const Canvas& canvas, const std::string& label) {
  const std::u32string cells = row_at(canvas, label);
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(cells); ++column) {
    if (cells[column] != ' ') columns.push_back(column);
  }
  return columns;
}

class Plots : public Tables {
 protected:
  // With labels of four columns, its field has 50, and so 100 dots across.
  static constexpr terminal::Size kSize{56, 20};

  template <class Loss>
  void train(const std::string& name, int steps, Loss loss, std::uint32_t run = 1) {
    const std::size_t stream = open(name, run);
    std::vector<Metric> metrics{at_step(0), {"loss", 0.0}};
    for (int step = 0; step < steps; ++step) {
      std::get<std::int64_t>(metrics[0].value) = step;
      std::get<double>(metrics[1].value) = loss(step);
      write(stream, metrics);
    }
  }

  Canvas drawn(terminal::Size size = kSize, bool is_log = false) const { return Plot(table_, is_log).draw(size); }
  std::string lines(terminal::Size size = {100, 24}, bool is_log = false) const {
    return metrics::lines_of(drawn(size, is_log), false);
  }
};

TEST_F(Plots, OneSpikeOneDipAndOneNanAmongManyStepsAreEachInTheirColumn) {
  train("t", 99'001, [](int step) { return step == 20'123 ? 9 : (step == 61'001 ? -7 : (step == 80'777 ? NAN : 1)); });
  const Canvas canvas = drawn();
  EXPECT_THAT(marked_columns(canvas, "9"), ElementsAre(10));
  EXPECT_THAT(marked_columns(canvas, "-7"), ElementsAre(30));
  EXPECT_THAT(marked_columns(canvas, "NaN"), ElementsAre(40));
  EXPECT_THAT(lines(), AllOf(HasSubstr("max 9 at step 20123"), HasSubstr("loss is NaN first at step 80777 (1 value)")));
}

TEST_F(Plots, TheRunsOfAWalkHoldExactlyTheirPointsWhereverTheStepsGo) {
  std::mt19937 random(1);
  open("t");
  for (std::int64_t count = 0, step = 0; count < 20'000; ++count) {
    step = random() % 3000 == 0 ? step / 2 : step + static_cast<int>(random() % 3);
    write(0, {at_step(step), {"x", static_cast<double>(random() % 100'000)}});
  }
  metrics::Curve curve(table_.streams()[0], table_.streams()[0].series.at(0));
  curve.update();
  const metrics::StepAxis axis(curve.whole().lowest_step, curve.whole().highest_step, 5);
  std::size_t next = 0;
  std::size_t runs = 0;
  curve.walk(axis, [&](int dot, const metrics::Extent& extent, std::size_t first, std::size_t last) {
    ASSERT_EQ(first, next);
    std::vector<double> values;
    for (++runs; next <= last; ++next) {
      ASSERT_EQ(axis.dot(curve.sample(next).step), dot);
      values.push_back(curve.sample(next).value);
    }
    EXPECT_EQ(extent.lowest, std::ranges::min(values));
    EXPECT_EQ(extent.highest, std::ranges::max(values));
  });
  EXPECT_EQ(next, 20'000);
  EXPECT_LT(runs, 2000);
}

TEST_F(Plots, EachCurvesOddValuesAreMarkedAndNamed) {
  train("t", 100, [](int step) { return step == 10 ? NAN : (step == 50 ? HUGE_VAL : 1); }, 1);
  train("t", 100, [](int step) { return step == 50 || step == 90 ? NAN : (step == 0 ? -HUGE_VAL : 1); }, 2);
  EXPECT_THAT(marked_columns(drawn(), "NaN"), ElementsAre(5, 25, 45));
  EXPECT_THAT(marked_columns(drawn(), "+Inf"), ElementsAre(25));
  EXPECT_THAT(marked_columns(drawn(), "-Inf"), ElementsAre(0));
  EXPECT_THAT(lines(), AllOf(HasSubstr("loss is NaN first at step 10 in t@1, 50 in t@2 (3 values)"),
                             HasSubstr("loss is -Inf first at step 0 in t@2")));
}

TEST_F(Plots, ALogAxisSpacesPowersEvenlyAndMarksWhatItCannotShow) {
  train("t", 100, [](int step) { return step == 40 ? 0 : (step < 30 ? 1000 : (step < 60 ? 10 : 0.1)); });
  const Canvas canvas = drawn({56, 15}, true);
  EXPECT_THAT(marked_columns(canvas, "≤0"), ElementsAre(20));
  EXPECT_THAT(canvas.text(3), StartsWith(" 100 ┤"));
  EXPECT_THAT(canvas.text(7), StartsWith("   1 ┤"));
  EXPECT_THAT(canvas.text(9), StartsWith(" 0.1 ┤"));
  EXPECT_NE(canvas.at(6 + 25, 5).text, " ");  // 10 is halfway up.
  EXPECT_THAT(lines(kSize, true), HasSubstr("loss ≤0 at 40"));
  EXPECT_THAT(lines(), Not(HasSubstr("≤0")));
}

TEST_F(Plots, ALineJoinsPointsButCrossesNoGap) {
  open("t");
  for (const int step : {0, 20, 80, 99}) {
    if (step == 80) table_.add_gap(0, {"dropped", {3, 30}});
    write(0, {at_step(step), {"loss", 2.0}});
  }
  const std::u32string row = row_at(drawn(), "2");
  EXPECT_EQ(row.find(' '), 11);
  EXPECT_EQ(row.rfind(' '), 39);
  EXPECT_THAT(lines(), HasSubstr("* t: 3 records (30 bytes) dropped after step 20"));
}

TEST_F(Plots, LettersTellCurvesApartWithNoColourEvenWhereTheyCoincide) {
  train("up", 100, [](int) { return 3; });
  train("down", 100, [](int) { return 1; });
  train("low", 100, [](int) { return 1; });
  const auto letters = [&](const std::string& label) {
    std::set<char32_t> found;
    for (const char32_t cell : row_at(drawn(), label)) found.insert(cell < 0x80 ? cell : U'.');
    return found;
  };
  EXPECT_THAT(letters("3"), ElementsAre('.', 'c'));
  EXPECT_THAT(letters("1"), ElementsAre('.', 'a', 'b'));
  EXPECT_THAT(lines(), AllOf(HasSubstr("a down   b low   c up\n"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(metrics::lines_of(drawn(), true), HasSubstr("\x1b["));
}

TEST_F(Plots, ManyRanksShareAnEntryForEachRunAndOneThatStraysGetsItsOwn) {
  for (const std::uint32_t run : {1, 2}) {
    for (int rank = 0; rank < 64; ++rank) {
      const auto loss = [&](int step) { return run == 2 && rank == 41 && step == 7 ? 9 : run + (0.001 * rank); };
      train("t/rank" + std::to_string(rank), 30, loss, run);
    }
  }
  EXPECT_THAT(lines(),
              HasSubstr("a t/rank{0-63}@1 (64 streams)   b t/rank{0-40,42-63}@2 (63 streams)   c t/rank41@2\n"));
  EXPECT_TRUE(row_at(drawn(), "9").ends_with('c'));
}

TEST_F(Plots, LossComesFirstAndWhatDoesNotFitIsNamedWithItsNans) {
  open("t");
  write(0, {at_step(4), {"x", 1.0}, {"y", 1.0}, {"val_loss", 1.0}, {"z", std::nan("")}, {"loss", 1.0}});
  EXPECT_THAT(lines({70, 18}),
              AllOf(StartsWith("loss "), HasSubstr("\nval_loss "), HasSubstr("z is NaN first at step 4"),
                    HasSubstr("no room for z, x, y; choose with --metric")));
  EXPECT_THAT(lines({120, 30}), Not(HasSubstr("no room")));
}

TEST_F(Plots, AFittedPlotGrowsForAllTheChosenMetrics) {
  table_ = metrics::Table({"x", "y", "loss"});
  write(open("t"), {{"loss", 1.0}, {"x", 1.0}, {"y", 1.0}});
  EXPECT_THAT(metrics::lines_of(Plot(table_, false).draw({40, 10}, Plot::Height::fitted), false),
              AllOf(StartsWith("x "), HasSubstr("\ny "), HasSubstr("\nloss ")));
}

TEST_F(Plots, APlotThatFollowsItsTableEqualsANewOne) {
  Plot live(table_, false);
  open("t");
  EXPECT_THAT(live.draw(kSize).text(0), "no metrics yet");
  for (int count = 0; count < 3000; ++count) {
    write(0, {{"loss", std::sin(count)}});
    if (count >= 600) write(0, {at_step(count)});
    if (count % 499 == 0) {
      ASSERT_EQ(metrics::lines_of(live.draw(kSize), false), lines(kSize)) << count;
    }
  }
}

TEST_F(Plots, ExtremeStepsValuesNamesAndSizesStayWithinThePlot) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  open("t");
  table_.end_stream(0, {.reason = "bad\x1b]0;x\a"});
  write(0, {at_step(INT64_MIN), {"a\x1b[2J\n", -kLargest}, {"tiny", 5e-324}, {"near", 1.0}, {"none", std::nan("")}});
  write(0, {at_step(INT64_MAX), {"a\x1b[2J\n", kLargest}, {"tiny", 1e-323}, {"near", 1 + 1e-9}});
  for (const bool is_log : {false, true}) {
    for (const int columns : {0, 1, 30, 79, 200}) {
      for (const int rows : {0, 1, 8, 9, 50}) {
        const std::string text = lines({columns, rows}, is_log);
        EXPECT_EQ(std::ranges::count(text, '\n'), rows);
        EXPECT_THAT(text, Not(HasSubstr("\x1b")));
      }
    }
  }
  const Canvas canvas = drawn({80, 60});
  EXPECT_THAT(marked_columns(canvas, "-1.798e+308"), testing::Contains(0));
  EXPECT_GT(marked_columns(canvas, "1.000000001").at(0), 50);
  EXPECT_THAT(lines(), HasSubstr("* t: failed: bad"));
}

}  // namespace
}  // namespace perdix::test
