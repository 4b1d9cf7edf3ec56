// printf's definitions and records, and records of arrays.
#include <perdix/detail/conversion.hpp>

#include <algorithm>
#include <cstdio>

#include "format/arrays.hpp"
#include "format/finding.hpp"
#include "format/format.hpp"
#include "format/metrics.hpp"
#include "format/text_of.hpp"
#include "fuzz/target.hpp"
#include "os/bytes.hpp"

namespace perdix::fuzz {
namespace {

std::string definition_of(std::string_view types, std::string_view text) {
  return std::string(4, '\1').append(types).append("\0file\0", 6).append(text).append(1, '\0');
}

/// A definition, "==", and a record.
void fuzz_format(std::string_view bytes) {
  Input input(bytes);
  const std::string definition(input.take_until("=="));
  const std::string_view record = input.rest();
  const auto format = unless_refused([&] { return format::Format::parse(definition); });
  if (!format) return;
  std::string scratch;
  const std::string text(test::text_of(*format, record, scratch));
  const std::size_t fields = std::ranges::count(definition, '%');
  require(text.size() <= bytes.size() + fields * (detail::kWidestField + 320), "the text is bounded");
  require_equal(test::text_of(*format, record, scratch), text, "what the scratch held does not show");
  require(text.starts_with(test::text_of(*format, record.substr(0, record.size() / 2), scratch)) ||
              definition.find('s') != std::string::npos,
          "a record that is cut short gives the start of its text");
}

/// Eight bytes of a value, and what follows the `%` of its conversion.
void fuzz_conversion(std::string_view bytes) {
  Input input(bytes);
  const std::uint64_t bits = input.number(8);
  std::string text = "%" + std::string(input.rest());
  const detail::Conversion conversion = detail::parse_conversion(text.c_str(), 0);
  text.resize(conversion.end);
  using enum detail::Takes;
  const detail::Takes takes = conversion.takes;
  if (takes != word && takes != long_word && takes != real && takes != pointer) return;
  const auto format = unless_refused(
      [&] { return format::Format::parse(definition_of(takes == word ? "i" : (takes == real ? "d" : "l"), text)); });
  if (!format) return;

  std::string expected(2 * std::size_t{detail::kWidestField}, '\0');
  const auto glibc = [&](auto value) {
    expected.resize(std::snprintf(expected.data(), expected.size(), text.c_str(), value));
  };
  if (takes == word) glibc(static_cast<unsigned>(bits));
  if (takes == long_word) glibc(bits);
  if (takes == real) glibc(os::load<double>(os::bytes_of(bits)));
  if (takes == pointer) glibc(reinterpret_cast<void*>(bits));
  std::string scratch;
  require_equal(test::text_of(*format, os::bytes_of(bits), scratch), expected, "a conversion equals glibc's");
}

void fuzz_arrays_record(std::string_view record) {
  std::string scratch;
  const std::string text(test::text_of_arrays(record, scratch));
  require(text.size() <= 4 * format::kMaxPadding + 512 * format::kMaxElements, "the text is bounded");
  require_equal(test::text_of_arrays(record, scratch), text, "what the scratch held does not show");
  const std::vector<Metric> metrics = format::metrics_of_arrays(record);
  require(metrics.size() <= format::values_of_arrays(record).size(), "each metric is among the values");
  require(!format::alarm_of(metrics) || !metrics.empty(), "only a metric raises an alarm");
}

void fuzz_finding(std::string_view record) {
  std::string scratch;
  format::TextBuffer out(scratch);
  format::append_finding(record, out);
  const std::optional<format::Alarm> alarm = format::alarm_of_finding(record);
  require(out.text().starts_with(alarm ? alarm->text : "perdix: "), "its text starts with its alarm");
  require(alarm.has_value() != format::values_of_finding(record).empty(), "it has values if it can be read");
}

Strings finding_seeds() { return {std::string(sizeof(format::Finding), '\0') + "the output of up" + '\0' + "f32[2]"}; }

/// A template, a newline, and for each array its code, bits, dimensions and extents, a byte each, and some values.
void fuzz_arrays_call(std::string_view bytes) {
  Input input(bytes);
  const std::string_view text = input.take_until("\n");
  const auto record = unless_refused([&] {
    std::vector<format::ArrayForm> arrays;
    std::string values;
    while (!input.empty()) {
      const auto code = static_cast<std::uint8_t>(input.number());
      const format::ElementType type(code, input.number());
      std::vector<std::int64_t> shape(input.number() % 4);
      for (std::int64_t& extent : shape) extent = static_cast<std::int64_t>(input.number() % 4);
      const format::ArrayForm& array = arrays.emplace_back(type, shape);
      const std::size_t end = values.size() + array.record_bytes();
      values += input.take(std::size_t{array.elements()} * type.bytes());
      values.resize(end);
    }
    std::string head;
    format::begin_arrays_record(text, arrays, head);
    return head + values;
  });
  std::string scratch;
  require(!record || !test::text_of_arrays(*record, scratch).starts_with("perdix: a record") || text.starts_with('p'),
          "whatever a call accepts can be read");
}

Strings format_seeds() {
  const std::string values("\3\0\0\0\5\0\0\0\0\0\xc0\x3f\0\0\0\0abcdefghijklmnopqrstuvwxyz", 42);
  return {definition_of("iif", "block %d thread %x value %f\n") + "==" + values,
          definition_of("sis", "%s|%-*.9s%%") + "==" + values,
          definition_of("iidhbl", "%#*.*g %a %E %p") + "==" + values};
}

Strings conversion_seeds() { return {"1234567@.3f", "1234567?#g", "1234567@+020.4a", "12345678#llo", "12345678-9p"}; }

Strings arrays_record_seeds() {
  const std::vector<std::int64_t> shape{2, 2};
  const std::vector<std::int64_t> eight{8};
  const std::vector<format::ArrayForm> arrays{{{0, 32}, shape}, {{2, 64}, {}}};
  std::string head;
  format::begin_arrays_record("{:#_x} {{{:*^+12,.3f}}}", arrays, head);
  std::string named;
  format::begin_arrays_record("{:stats.2f} {a%41=}", std::vector<format::ArrayForm>{{{2, 64}, eight}, {{2, 32}, {}}},
                              named);
  return {head + std::string(32, '@'), named + std::string(80, '\xff')};
}

Strings arrays_call_seeds() {
  using namespace std::string_literals;
  return {"{:09,} {:z.2%}\n\0\x20\1\00212345678\2\x40\0001234567@"s, "{1:é=5c}{0}\n\6\x08\0\1\1\x10\0ab"s,
          "{:#e}\n\x0a\x08\2\1\3abc"s};
}

}  // namespace

Targets format_targets() {
  const Strings printf_words{"%", "*", ".", "hh", "ll", "4096", "%s", "%%", "=="};
  const Strings python_words{"{}", "{:", "}", "{{", "}}", "0=", "4096", "_b", ",.0f", "🙂^"};
  return {{"format", fuzz_format, format_seeds, printf_words, 160, 5000},
          {"conversion", fuzz_conversion, conversion_seeds, printf_words, 24, 5000},
          {"arrays", fuzz_arrays_record, arrays_record_seeds, python_words, 160, 5000},
          {"arrays-call", fuzz_arrays_call, arrays_call_seeds, python_words, 96, 5000},
          {"finding", fuzz_finding, finding_seeds, {}, 128, 2000}};
}

}  // namespace perdix::fuzz
