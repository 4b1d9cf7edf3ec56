// The records are spelt out as src/history/FORMAT.md has them, since history keeps them for every later version.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "format/arrays.hpp"
#include "format/finding.hpp"
#include "format/metrics.hpp"
#include "format/text_of.hpp"
#include "os/bytes.hpp"

namespace perdix::test {
namespace {

std::string bits_of(double number) { return std::string(os::bytes_of(std::bit_cast<std::uint64_t>(number))); }

std::string words_of(std::initializer_list<std::uint64_t> words) {
  std::string bytes;
  for (const std::uint64_t word : words) bytes += os::bytes_of(word);
  return bytes;
}

std::string in_whole_cells(std::string bytes) {
  bytes.resize((bytes.size() + 15) / 16 * 16);
  return bytes;
}

/// Each array is a row of doubles.
std::string stored_rows(std::string_view text, const std::vector<std::vector<double>>& rows) {
  std::string head = words_of({text.size() | rows.size() << 32}) + std::string(text);
  std::string values;
  for (const std::vector<double>& row : rows) {
    head += "\x02\x40\x01" + std::string(os::bytes_of(static_cast<std::uint32_t>(row.size())));
    for (const double number : row) values += bits_of(number);
    values = in_whole_cells(values);
  }
  return in_whole_cells(head) + values;
}

std::string shown_rows(std::string_view record) {
  std::string scratch;
  return std::string(text_of_arrays(record, scratch));
}

std::string stored_finding(std::uint64_t steps_before, std::uint64_t turn, std::uint64_t input_nans = 0) {
  return words_of({1207, 3, 12}) + bits_of(3.1e38) + bits_of(41.5) + bits_of(980) + bits_of(2.2e9) +
         words_of({steps_before | turn << 32, input_nans, 0}) + "the output of up" + '\0' + "bf16[8, 2048]";
}

std::string shown_finding(std::string_view record) {
  std::string scratch;
  format::TextBuffer out(scratch);
  format::append_finding(record, out);
  return std::string(out.text());
}

TEST(Named, AFieldWithOneNumberIsAMetricOnce) {
  const std::string record =
      stored_rows("{step=} {a%3Ab=} {a%3Ab:.1f} {row} {} x{p50%:quiet}", {{7}, {1.0 / 3}, {0.5}, {1, 2}, {4}, {9}});
  EXPECT_EQ(shown_rows(record), "step=7 a:b=0.333333 [0.5] [1.0, 2.0] [4.0] x");
  std::vector<std::pair<std::string, double>> found;
  for (const Metric& metric : format::metrics_of_arrays(record))
    found.emplace_back(metric.name, format::real_of(metric));
  EXPECT_EQ(found, (decltype(found){{"step", 7}, {"a:b", 1.0 / 3}, {"p50%", 9}}));
  EXPECT_FALSE(format::alarm_of(format::metrics_of_arrays(record)));
}

TEST(Named, AnAlarmNamesTheFirstThatIsNotFiniteAndAWholeStep) {
  const auto alarm = [](double step) {
    const std::string record = stored_rows("{a} {b} {c} {step}", {{1}, {-HUGE_VAL}, {NAN}, {step}});
    return format::alarm_of(format::metrics_of_arrays(record)).value_or(format::Alarm{}).text;
  };
  EXPECT_EQ(alarm(12), "step 12: b is -inf");
  for (const double step : {0.5, 1e300, double{NAN}, HUGE_VAL}) EXPECT_EQ(alarm(step), "b is -inf");
}

TEST(Named, StatisticsReadAsOneLine) {
  const std::string record = stored_rows("x{:stats}; y{:stats.1f}",
                                         {{-3, 50256, 0.01234567, 2.5, 1, 2, 99, -1}, {0, 1, 0.5, 0.5, 0, 0, 8, 4}});
  EXPECT_EQ(shown_rows(record),
            "x: min -3, max 50256, mean 0.01235, std 2.5, 1 NaN, 2 Inf; "
            "y, 4 rows: min 0.0, max 1.0, mean 0.5, std 0.5, 0 NaN, 0 Inf");
  EXPECT_THAT(shown_rows(stored_rows("{:stats}", {{1, 2}})), testing::HasSubstr("cannot be read"));
}

TEST(Findings, ReadAsAPlaceAndItsFigures) {
  EXPECT_EQ(shown_finding(stored_finding(3, 0)),
            "step 1207: first non-finite value in the output of up\n"
            "bf16[8, 2048]: 3 NaN, 12 Inf, max |x| 3.1e+38 (the steps before: 41.5, 980, 2.2e+09)\n");
  EXPECT_EQ(shown_finding(stored_finding(0, 1, 5)),
            "step 1207: still not finite, now from the output of up\n"
            "bf16[8, 2048]: 3 NaN, 12 Inf, max |x| 3.1e+38\n"
            "its input had 5 NaN, 0 Inf already, so look at the code before it\n");
  EXPECT_EQ(format::alarm_of_finding(stored_finding(1, 0)).value_or(format::Alarm{}).step, 1207);
}

TEST(Findings, ThatAreMalformedSaySoAndRaiseNoAlarm) {
  for (const std::string& record :
       {stored_finding(4, 0), stored_finding(0, 3), stored_finding(0, 0).substr(0, 90), std::string()}) {
    EXPECT_EQ(shown_finding(record), "perdix: a record of a watch cannot be read\n");
    EXPECT_FALSE(format::alarm_of_finding(record));
    EXPECT_TRUE(format::values_of_finding(record).empty());
  }
}

}  // namespace
}  // namespace perdix::test
