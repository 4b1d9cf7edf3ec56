#include <gmock/gmock.h>

#include <perdix/error.hpp>

#include <bit>
#include <climits>
#include <cmath>
#include <cstdio>
#include <random>

#include "format/format.hpp"
#include "format/random_reals.hpp"
#include "format/text_of.hpp"
#include "os/bytes.hpp"

namespace perdix::test {
namespace {

using format::Format;
using namespace std::string_literals;

std::string definition(const std::string& types, const std::string& text) {
  return "\x2a\0\0\0"s + types + '\0' + "kernel.cu" + '\0' + text + '\0';
}

template <class... Values>
std::string glibc(const std::string& text, Values... values) {
  std::string out(std::snprintf(nullptr, 0, text.c_str(), values...), '\0');
  std::snprintf(out.data(), out.size() + 1, text.c_str(), values...);
  return out;
}

/// A call's types and record, laid out as conversion.hpp says.
struct Call {
  template <class... Values>
  explicit Call(Values... given) {
    (add(given), ...);
  }

  template <class T>
  void add(char type, T value) {
    types += type;
    values.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void add(int value) { add('i', value); }
  void add(long value) { add('l', value); }
  void add(const void* value) { add('l', reinterpret_cast<long>(value)); }
  void add(float value) { add('f', value); }
  void add(double value) { add('d', value); }
  void add(const char* value) {
    add('s', value == nullptr ? -1 : static_cast<int>(std::strlen(value)));
    strings = in_cells(strings + (value == nullptr ? "" : value));
  }

  static std::string in_cells(const std::string& bytes) { return bytes + std::string(-bytes.size() % 16, '?'); }
  std::string record() const { return types.find('s') == std::string::npos ? values : in_cells(values) + strings; }

  std::string render(const std::string& text) const {
    std::string scratch;
    return std::string(test::text_of(Format::parse(definition(types, text)), record(), scratch));
  }

  std::string types;
  std::string values;
  std::string strings;
};

template <class... Values>
testing::AssertionResult like_glibc(const std::string& text, Values... values) {
  const Call call(values...);
  const std::string ours = call.render(text);
  const std::string theirs = glibc(text, values...);
  if (ours == theirs) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text << " of " << testing::PrintToString(call.record()) << " gives '" << ours
                                     << "', and glibc '" << theirs << "'";
}

class Printf : public testing::Test {
 protected:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  char one_of(std::string_view letters) { return letters[random_() % letters.size()]; }
  int field_size() { return below(200) == 0 ? below(1200) : below(24); }
  long integer() { return below(8) == 0 ? below(3) - 1 : static_cast<long>(random_()) >> below(64); }

  /// With random flags, width and precision, and text on both sides.
  template <class Value>
  testing::AssertionResult random_field(const std::string& ending, Value value) {
    std::string text = std::string(below(20), '<') + "%";
    for (int flags = below(2) * below(5); flags > 0; --flags) text += one_of("-+ #0'");
    std::vector<int> stars;
    for (const std::string_view before : {"", "."}) {
      const int how = below(6);
      if (how < 3) continue;
      text += before;
      if (how == 3) stars.push_back(below(4) == 0 ? -field_size() : field_size());
      if (how == 3 || below(10) != 0) text += how == 3 ? "*" : std::to_string(field_size());
    }
    text += ending + (below(2) == 0 ? "%%>\n" : "");
    if (stars.empty()) return like_glibc(text, value);
    return stars.size() == 1 ? like_glibc(text, stars[0], value) : like_glibc(text, stars[0], stars[1], value);
  }

  std::mt19937_64 random_{1};
};

TEST_F(Printf, RandomIntegersEqualGlibcs) {
  const std::string letters = glibc("%b"s, 2) == "10" ? "diuoxXbB" : "diuoxX";  // New in glibc 2.35.
  const std::vector<std::string> narrow{"", "", "h", "hh"};
  const std::vector<std::string> wide{"l", "ll", "j", "z", "t"};
  for (int i = 0; i < 10'000; ++i) {
    ASSERT_TRUE(random_field(narrow[below(4)] + one_of(letters), static_cast<int>(integer())));
    ASSERT_TRUE(random_field(wide[below(5)] + one_of(letters), integer()));
  }
}

TEST_F(Printf, RandomRealsEqualGlibcs) {
  for (int i = 0; i < 20'000; ++i) {
    ASSERT_TRUE(random_field((below(8) == 0 ? "l"s : ""s) + one_of("fffFeEggGaA"), random_real(random_)));
    ASSERT_TRUE(random_field({one_of("fffFeEggGaA")}, static_cast<float>(random_real(random_))));
  }
}

TEST_F(Printf, RandomStringsCharactersAndPointersEqualGlibcs) {
  for (int i = 0; i < 3'000; ++i) {
    std::string text(below(40), ' ');
    for (char& letter : text) letter = static_cast<char>(1 + below(255));
    ASSERT_TRUE(random_field("s", below(4) == 0 ? nullptr : text.c_str()));
    ASSERT_TRUE(random_field("c", static_cast<int>(integer())));
    ASSERT_TRUE(random_field("p", reinterpret_cast<const void*>(integer())));
  }
}

TEST_F(Printf, ValuesOfEveryKindKeepTheirPlaces) {
  for (int i = 0; i < 500; ++i) {
    const std::string first(below(40), 'a');
    const std::string second(below(40), 'b');
    ASSERT_TRUE(like_glibc("%d %s%ld|%*s %f %s, %-*.*e %x %s.", static_cast<int>(integer()), first.c_str(), integer(),
                           below(50), second.c_str(), static_cast<float>(random_real(random_)),
                           static_cast<const char*>(nullptr), field_size(), field_size(), random_real(random_),
                           static_cast<int>(integer()), first.c_str()));
  }
}

TEST_F(Printf, IntegersAtEveryChangeOfLengthEqualGlibcs) {
  std::vector<unsigned long> edges;
  for (unsigned long ten = 1; edges.size() < 20; ten *= 10) edges.push_back(ten);
  for (int bit = 0; bit < 64; ++bit) edges.push_back(1UL << bit);
  for (const unsigned long edge : edges) {
    for (const unsigned long bits : {edge - 1, edge, edge + 1, 0 - edge}) {
      const auto wide = static_cast<long>(bits);
      const auto word = static_cast<int>(bits);
      ASSERT_TRUE(like_glibc("%ld %lu %lx %+ld %d %u %x %+d %hd %hhd %hhu", wide, wide, wide, wide, word, word, word,
                             word, word, word, word));
    }
  }
}

TEST_F(Printf, RealsThatRoundToAnotherDigitEqualGlibcs) {
  for (int digits = 0; digits <= 20; ++digits) {
    for (int power = -8; power <= 22; ++power) {
      const double tie = std::pow(10, power) - 0.5 * std::pow(10, power - digits);
      for (const double value : {std::nextafter(tie, 0), tie, std::nextafter(tie, 1e300), std::pow(10, power)}) {
        ASSERT_TRUE(like_glibc("%.*g %#.*g %.*e %.*f", digits, value, digits, value, digits, value, digits, value));
      }
    }
  }
}

TEST_F(Printf, FloatsWithFewDigitsEqualGlibcs) {
  for (int precision = 0; precision <= 8; ++precision) {
    const std::string text = "%." + std::to_string(precision) + "f|";
    const double unit = std::pow(10, -precision);
    for (int i = 0; i < 1'000; ++i) {
      const double exact_tie = std::ldexp((2 * below(1 << below(20))) + 1, -precision - 1);
      const double near_tie = (below(1 << below(30)) + 0.5) * unit;
      const double carry = std::pow(10, below(10)) * unit * (1 - (below(4) * 6e-8));
      for (const double value : {exact_tie, -near_tie, carry, random_real(random_)}) {
        ASSERT_TRUE(like_glibc(text, static_cast<float>(value)));
      }
    }
  }
}

TEST_F(Printf, TheEdgesOfADoubleEqualGlibcs) {
  using Limits = std::numeric_limits<double>;
  for (const double value : {0.0, 0.5, 1.5, 2.5, 0x1.08p0, 0x1.18p0, 0x1.fffp0, 0x1p52, 0x1p52 - 0.5, 0x1p64,
                             0x0.8p-1022, 0x0.fffffffffffffp-1022, Limits::denorm_min(), Limits::min(), Limits::max(),
                             Limits::infinity(), Limits::quiet_NaN()}) {
    for (const char* start : {"%", "%.0", "%#.0", "%.1", "%.12", "%.19", "%.20", "%+030", "%-4096", "%#.4096"}) {
      for (const char letter : "fFeEgGaA"s) {
        ASSERT_TRUE(like_glibc(start + std::string{letter}, value));
        ASSERT_TRUE(like_glibc(start + std::string{letter}, -value));
      }
    }
  }
}

TEST_F(Printf, HalfAndBfloat16PrintAsTheirValues) {
  const Format format = Format::parse(definition("hb", "%a %a"));
  std::string scratch;
  for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
    // As a float's, a half's exponent is 112 too low, also where it is subnormal.
    const std::uint32_t moved = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
    const bool special = (bits & 0x7c00) == 0x7c00;
    const float half = special ? std::bit_cast<float>(moved | 0x7f800000) : std::bit_cast<float>(moved) * 0x1p112F;
    const std::string word(os::bytes_of(bits | 0xabcd0000));
    ASSERT_EQ(test::text_of(format, word + word, scratch), glibc("%a %a", half, std::bit_cast<float>(bits << 16)));
  }
}

TEST_F(Printf, TheMostArgumentsComeInOrder) {
  Call call;
  std::string text;
  std::string expected;
  for (int i = 0; call.types.size() < detail::kMaxArguments; ++i) {
    call.add(-1e308);
    call.add(i);
    text += "%f %d,";
    expected += glibc("%f %d,", -1e308, i);
  }
  EXPECT_EQ(call.render(text), expected);
}

TEST_F(Printf, AStarIsCutToTheWidestField) {
  EXPECT_EQ(Call(INT_MAX, 7).render("%*d"), glibc("%4096d", 7));
  EXPECT_EQ(Call(INT_MIN, 7).render("%*d"), glibc("%-4096d", 7));
  EXPECT_EQ(Call(INT_MAX, 0.1).render("%.*f"), glibc("%.4096f", 0.1));
  EXPECT_TRUE(like_glibc("%.*f", INT_MIN, 0.1));
  const std::string text(9000, 'x');
  EXPECT_TRUE(like_glibc("%.*s %.8000s", 7000, text.c_str(), text.c_str()));
}

TEST_F(Printf, ARecordThatIsCutShortGivesTheTextUpToThere) {
  const Call call(12, "a string of 20 bytes", 2.5);
  const Format format = Format::parse(definition(call.types, "n=%d s=%30s x=%g."));
  std::string scratch;
  const auto cut = [&](std::size_t size) {
    return std::string(test::text_of(format, call.record().substr(0, size), scratch));
  };
  EXPECT_EQ(cut(0), "n=");
  EXPECT_EQ(cut(3), "n=");
  EXPECT_EQ(cut(7), "n=12 s=");
  EXPECT_EQ(cut(24), "n=12 s=a string");
  EXPECT_EQ(cut(36), "n=12 s=          a string of 20 bytes x=2.5.");
}

TEST_F(Printf, ADefinitionGivesItsSite) {
  const Format format = Format::parse(definition("", "100%% plain\n"));
  EXPECT_EQ(format.site().file, "kernel.cu");
  EXPECT_EQ(format.site().line, 42U);
  std::string scratch;
  EXPECT_EQ(test::text_of(format, {}, scratch), "100% plain\n");
  EXPECT_EQ(Call().render(""), "");
}

TEST_F(Printf, ABadDefinitionIsRefusedWithItsCause) {
  const auto cause = [](const std::string& bytes) {
    try {
      Format::parse(bytes);
      return "accepted"s;
    } catch (const Error& error) {
      return std::string(error.what());
    }
  };
  using testing::HasSubstr;
  const std::string whole = definition("i", "%d");
  for (std::size_t size = 0; size < whole.size(); ++size) EXPECT_THAT(cause(whole.substr(0, size)), HasSubstr("short"));
  EXPECT_THAT(cause(whole + "x"), HasSubstr("goes on"));
  for (const char* text : {"%n", "%", "%5%", "%Lf", "%ls", "%1$d", "%m"}) {
    EXPECT_THAT(cause(definition("l", text)), HasSubstr("not supported")) << text;
  }
  for (const char* text : {"%ld", "%f", "%s", "%p"}) EXPECT_THAT(cause(definition("i", text)), HasSubstr("not fit"));
  EXPECT_THAT(cause(definition("?", "%d")), HasSubstr("not fit"));
  EXPECT_THAT(cause(definition("li", "%*d")), HasSubstr("not fit"));
  EXPECT_THAT(cause(definition("i", "%*d")), HasSubstr("fewer arguments"));
  EXPECT_THAT(cause(definition("ii", "%d")), HasSubstr("more arguments"));
  EXPECT_THAT(cause(definition("i", "%4097d")), HasSubstr("above 4096"));
  EXPECT_THAT(cause(definition("d", "%.99999999999f")), HasSubstr("above 4096"));
  EXPECT_THAT(cause(definition(std::string(257, 'i'), "")), HasSubstr("too many"));
  EXPECT_THAT(cause(definition("", std::string(4096, 'x'))), HasSubstr("too long"));
}

}  // namespace
}  // namespace perdix::test
