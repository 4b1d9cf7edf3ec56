#include "format/arrays.hpp"
#include "format/text_of.hpp"

#include <gmock/gmock.h>

#include <perdix/error.hpp>

#include <sstream>

#include "support/process.hpp"

namespace perdix::test {
namespace {

using format::ArrayForm;
using testing::HasSubstr;
using namespace std::string_literals;

constexpr std::string_view kUnreadable = "perdix: a record of arrays cannot be read: ";

ArrayForm form(std::uint8_t code, std::uint8_t bits, const std::vector<std::int64_t>& shape = {}) {
  return {{code, bits}, shape};
}

std::string text_of(std::string_view record) {
  std::string scratch;
  return std::string(test::text_of_arrays(record, scratch));
}

std::string record_of(std::string_view text, const ArrayForm& array, std::string values) {
  std::string record;
  format::begin_arrays_record(text, {&array, 1}, record);
  values.resize(array.record_bytes());
  return record + values;
}

std::string refusal(const std::function<void()>& call) {
  try {
    call();
    return "accepted";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string refusal(std::string_view text, const std::vector<ArrayForm>& arrays) {
  std::string record;
  return refusal([&] { format::begin_arrays_record(text, arrays, record); });
}

std::string from_hex(std::string_view hex) {
  const auto digit = [](char letter) { return letter <= '9' ? letter - '0' : letter - 'a' + 10; };
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2)
    bytes += static_cast<char>(digit(hex[at]) * 16 + digit(hex[at + 1]));
  return bytes;
}

TEST(Arrays, RandomTemplatesAndValuesEqualPythons) {
  if (Process({"/usr/bin/env", "python3", "-c", "format(0.0, 'z')"}).finish().status != 0) {
    GTEST_SKIP() << "needs python3, 3.11 or later";
  }
  constexpr int kCases = 15'000;
  const Outcome python = Process({"/usr/bin/env", "python3", PERDIX_PYTHON_CASES, std::to_string(kCases)}).finish();
  ASSERT_EQ(python.status, 0) << python.err;

  int printed = 0;
  int refused = 0;
  std::istringstream lines(python.out);
  for (std::string line; std::getline(lines, line);) {
    const std::string record = from_hex(line.substr(0, line.find(' ')));
    const std::string expected = line.substr(line.find(' ') + 1);
    const std::string text = text_of(record);
    ++(expected == "!" ? refused : printed);
    ASSERT_TRUE(expected == "!" ? text.starts_with(kUnreadable) : text == from_hex(expected))
        << testing::PrintToString(record) << " gives '" << text << "', and Python "
        << (expected == "!" ? "refuses it" : "'" + from_hex(expected) + "'");
  }
  EXPECT_EQ(printed + refused, kCases);
  EXPECT_GT(printed, kCases / 2);
  EXPECT_GT(refused, kCases / 50);
}

TEST(Arrays, TheStoredLayoutIsAsDocumented) {
  const std::string stored =
      "\6\0\0\0\1\0\0\0{:+d}\n\0\x10\2\2\0\0\0\1\0\0\0\0\0\0\0\0\0\0"
      "\7\0\xfe\xff\0\0\0\0\0\0\0\0\0\0\0\0"s;
  EXPECT_EQ(record_of("{:+d}\n", form(0, 16, {2, 1}), "\7\0\xfe\xff"s), stored);
  EXPECT_EQ(text_of(stored), "[[+7], [-2]]\n");
}

TEST(Arrays, EachFloat8HasItsOwnRangeAndSpecialValues) {
  const auto shown = [](std::uint8_t code) {
    return text_of(record_of("{:g}", form(code, 8, {6}), "\x01\x78\x7c\x7f\x80\xc0"));
  };
  EXPECT_EQ(shown(7), "[0.015625, nan, nan, nan, -0, -2]");                    // e3m4
  EXPECT_EQ(shown(8), "[0.00195312, inf, nan, nan, -0, -2]");                  // e4m3
  EXPECT_EQ(shown(9), "[0.00012207, 16, 24, 30, nan, -0.125]");                // e4m3b11fnuz
  EXPECT_EQ(shown(10), "[0.00195312, 256, 384, nan, -0, -2]");                 // e4m3fn
  EXPECT_EQ(shown(11), "[0.000976562, 128, 192, 240, nan, -1]");               // e4m3fnuz
  EXPECT_EQ(shown(12), "[1.52588e-05, 32768, inf, nan, -0, -2]");              // e5m2
  EXPECT_EQ(shown(13), "[7.62939e-06, 16384, 32768, 57344, nan, -1]");         // e5m2fnuz
  EXPECT_EQ(shown(14), "[1.17549e-38, 0.0078125, 0.125, 1, 2, 3.68935e+19]");  // e8m0fnu
}

TEST(Arrays, ANumberThatIsNoCharacterPrintsAsTheReplacement) {
  EXPECT_EQ(text_of(record_of("{:c}", form(0, 32, {3}), "\xff\xff\xff\xff\0\xd8\0\0\0\0\x11\0"s)), "[�, �, �]");
}

TEST(Arrays, OtherTypesAreRefusedByName) {
  EXPECT_THAT(refusal([] { form(5, 16); }), HasSubstr("complex16"));
  EXPECT_THAT(refusal([] { form(2, 128); }), HasSubstr("float128"));
  EXPECT_THAT(refusal([] { form(0, 4); }), HasSubstr("int4"));
  EXPECT_THAT(refusal([] { form(17, 4); }), HasSubstr("float4_e2m1fn"));
  EXPECT_THAT(refusal([] { form(99, 8); }), HasSubstr("type 99"));
}

TEST(Arrays, ABadTemplateIsRefusedWithItsFieldAndCause) {
  const std::vector arrays{form(0, 32), form(2, 32)};
  EXPECT_EQ(refusal("{} {:5d}", arrays),
            "the field {:5d} cannot be printed: 'd' is for integers, and the array holds floats");
  EXPECT_THAT(refusal("{} {} {}", arrays), HasSubstr("needs argument 2"));
  EXPECT_THAT(refusal("{} {0}", arrays), HasSubstr("all the fields, or none"));
  EXPECT_THAT(refusal("{:.2d}", arrays), HasSubstr("no precision"));
  EXPECT_THAT(refusal("{:\n\n}", arrays), HasSubstr("{:?\?} cannot be printed"));
  EXPECT_THAT(refusal("{:{}}", arrays), HasSubstr("cannot hold another"));
  EXPECT_THAT(refusal("a }", arrays), HasSubstr("closes nothing"));
  EXPECT_THAT(refusal("a {", arrays), HasSubstr("not closed"));
  for (const char* text : {"{!r}", "{0.real}", "{0[1]}", "{loss.real}", "{1st}", "{99999999999999999999999}"}) {
    EXPECT_THAT(refusal(text, arrays), HasSubstr("only an argument's number")) << text;
  }
}

TEST(Arrays, EachLimitIsReachedAndThenRefused) {
  const ArrayForm one = form(0, 8);
  EXPECT_EQ(refusal(std::string(8192, 'x'), {}), "accepted");
  EXPECT_THAT(refusal(std::string(8193, 'x'), {}), HasSubstr("at most 8192 bytes"));
  EXPECT_EQ(refusal("", std::vector(64, one)), "accepted");
  EXPECT_THAT(refusal("", std::vector(65, one)), HasSubstr("at most 64 arrays"));
  EXPECT_EQ(text_of(record_of("{}", form(0, 8, std::vector<std::int64_t>(16, 1)), "\1")).size(), 33U);
  EXPECT_THAT(refusal([] { form(0, 8, std::vector<std::int64_t>(17, 1)); }), HasSubstr("at most 16 dimensions"));
  EXPECT_EQ(refusal("{:4096.4096f}", {one}), "accepted");
  EXPECT_THAT(refusal("{:4097}", {one}), HasSubstr("4096 at most"));

  const ArrayForm most = form(0, 8, {256, 256});
  EXPECT_EQ(refusal("{:64}", {most}), "accepted");
  EXPECT_THAT(refusal("{:65}", {most}), HasSubstr("width and precision"));
  EXPECT_THAT(refusal("{0}{0}", {most}), HasSubstr("at most 65536 elements"));
  EXPECT_THAT(refusal("", {most, one}), HasSubstr("at most 65536 elements"));
  EXPECT_THAT(refusal([] { form(0, 8, {256, 257}); }), HasSubstr("shape is (256, 257)"));
  EXPECT_THAT(refusal([] { form(0, 8, {4, 1L << 62}); }), HasSubstr("at most 65536 elements"));
  EXPECT_THAT(refusal([] { form(0, 8, {1L << 40, 0}); }), HasSubstr("at most 65536 elements"));
  EXPECT_THAT(refusal([] { form(0, 8, {-1}); }), HasSubstr("negative"));
  EXPECT_EQ(text_of(record_of("{}", form(0, 8, {2, 0, 1L << 40}), "")), "[[], []]");
}

TEST(Arrays, APartOfARecordSaysThatItCannotBeRead) {
  const std::string record = record_of("{}", form(1, 64, {3}), "");
  for (std::size_t size = 0; size < record.size(); ++size) {
    EXPECT_EQ(text_of(record.substr(0, size)), std::string(kUnreadable) + "it is cut short\n");
  }
  EXPECT_THAT(text_of(record + "x"), HasSubstr("goes on"));
}

}  // namespace
}  // namespace perdix::test
