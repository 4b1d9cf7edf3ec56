#include <limits>

#include "curves/tables.hpp"

namespace perdix::test {
namespace {

using Csv = Tables;
using metrics::csv_name;

TEST_F(Csv, ValuesAreExactAndOnlyAnAbsentOneIsEmpty) {
  open("t");
  const std::vector<std::pair<Value, std::string>> cases{
      {0.1 + 0.2, "0.30000000000000004"},
      {3.0, "3.0"},
      {-0.0, "-0.0"},
      {1e300, "1e+300"},
      {5e-324, "5e-324"},
      {std::int64_t{9007199254740993}, "9007199254740993"},
      {std::numeric_limits<std::int64_t>::min(), "-9223372036854775808"},
      {std::numeric_limits<std::uint64_t>::max(), "18446744073709551615"},
      {true, "1"},
      {-std::nan(""), "NaN"},
      {-HUGE_VAL, "-Infinity"}};
  std::string expected = "stream,run,time,step,x\n";
  for (const auto& [value, text] : cases) {
    table_.add_record(0, 1'798'183'500'000'948'999, std::vector<Metric>{at_step(3), {"x", value}});
    expected += "t,1,1798183500.000948,3," + text + "\n";
  }
  write(0, {at_step(4)});
  EXPECT_EQ(csv(), expected + "t,1,1.000000,4,\n");
}

TEST_F(Csv, AMetricTakesNoOtherColumnsName) {
  open("t");
  write(0, {{"time", true}, {"metric.time", true}, {"run", true}, {"stream", true}, {"finite", true}});
  EXPECT_THAT(csv(), testing::StartsWith("stream,run,time,step,metric.metric.time,metric.time,metric.run,"
                                         "metric.stream,metric.finite\n"));
}

TEST_F(Csv, NamesThatASpreadsheetWouldConvertGetAnApostrophe) {
  for (const std::string name :
       {"=1+1", "+x",    "-x",   "@x",   "007",   "1e-3",  "1/2",      ".5",   "(3)", "$5",      "€5", "50%", "#N/A",
        "TRUE", "false", "Wahr", "mar1", "SEPT2", "Dec-1", "März2020", "１２", "＝x", "令和2年", "'x", "inf"}) {
    EXPECT_EQ(csv_name(name), "'" + name);
  }
  for (const std::string name : {"loss", "train/rank3", "val/top-1", "f1", "_x", "dec_1", "decoder1", "margin",
                                 "true_positives", "précision", "損失"}) {
    EXPECT_EQ(csv_name(name), name);
  }
}

TEST_F(Csv, SeparatorsAndQuotesAreQuoted) {
  EXPECT_EQ(csv_name("a,b"), "\"a,b\"");
  EXPECT_EQ(csv_name("a\n=1"), "\"a\n=1\"");
  EXPECT_EQ(csv_name("a;=1"), "\"a;=1\"");
  EXPECT_EQ(csv_name(" 1"), "\"' 1\"");
  EXPECT_EQ(csv_name("\"x\""), "\"'\"\"x\"\"\"");
}

TEST_F(Csv, OnlyNamesBeyondAsciiBringAByteOrderMarkAndATerminalGetsNoEscapes) {
  open("007");
  write(0, {{"a\x1b[2J", true}});
  EXPECT_EQ(csv(), "stream,run,time,step,a\x1b[2J\n'007,1,1.000000,0,1\n");
  write(open("é"), {{"b\xff", true}});
  EXPECT_THAT(csv(), testing::StartsWith("\xEF\xBB\xBFstream,run,time,step,a\x1b[2J,b\\x"));
  EXPECT_THAT(csv(true), testing::StartsWith("stream,run,time,step,a\\x1"));
}

}  // namespace
}  // namespace perdix::test
