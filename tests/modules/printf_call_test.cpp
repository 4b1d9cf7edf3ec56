// The stand-ins' reading of a printf call, compiled for the host.
#include "capture/printf_call.hpp"
#include "format/text_of.hpp"

#include <gtest/gtest.h>

#include <random>

#include "format/format.hpp"
#include "os/bytes.hpp"

namespace perdix::test {
namespace {

using capture::PrintfCall;

/// A call as a kernel makes it, and the text that the C library gives for it.
struct DeviceCall {
  template <class... Values>
  void add(const std::string& part, Values... values) {
    format += part;
    (pack(values), ...);
    std::array<char, 1024> printed{};
    text.append(printed.data(), std::snprintf(printed.data(), printed.size(), part.c_str(), values..., 0));
  }

  template <class T>
  void pack(T value) {
    used = detail::round_up(used, sizeof(T));
    std::memcpy(&arguments.at(used), static_cast<const void*>(&value), sizeof(T));
    used += sizeof(T);
    ++count;
  }

  std::string format;
  std::string text;
  alignas(8) std::array<char, 512> arguments{};
  std::size_t used = 0;
  unsigned count = 0;
};

/// What a reader makes of the definition and the record, laid out as detail/conversion.hpp says. Nothing if the call
/// is left to the driver.
std::optional<std::string> text_of(const DeviceCall& made) {
  PrintfCall::Words words;
  std::ranges::fill(words.all, ~0U);
  PrintfCall call(words, made.count != 0 ? made.arguments.data() : nullptr);
  if (!call.read(made.format.c_str())) return std::nullopt;
  EXPECT_EQ(call.definition.count, made.count);

  std::string definition;
  while (definition.size() < call.definition.bytes()) {
    definition += os::bytes_of(call.definition(call.format(), definition.size()));
  }
  definition.resize(call.definition.bytes());

  EXPECT_EQ(call.format().id, detail::format_id(definition, definition.size()));

  std::string record;
  for (unsigned cell = 0; record.size() < call.bytes(); ++cell) record += os::bytes_of(call[cell]);
  EXPECT_EQ(record.find_first_not_of('\0', call.bytes()), std::string::npos);
  if (call.string_count == 0) record.resize(call.bytes());
  for (unsigned index = 0; index < call.string_count; ++index) {
    const auto [bytes, length] = call.strings[index];
    record.append(bytes, length).resize(detail::round_up(record.size(), detail::kCellBytes));
  }
  std::string scratch;
  return std::string(test::text_of(format::Format::parse(definition), record, scratch));
}

/// Takes at most three arguments.
void add_random_conversion(DeviceCall& call, std::mt19937_64& random) {
  const auto one_of = [&](std::initializer_list<const char*> all) { return all.begin()[random() % all.size()]; };
  const auto add = [&](const std::string& flag, const char* conversion, auto value) {
    const int width = static_cast<int>(random() % 41) - 20;
    const int precision = static_cast<int>(random() % 14) - 1;
    const std::string start = one_of({"", " ", "a=", "%%", "\n"}) + ("%" + flag);
    switch (random() % 5) {
      case 0: return call.add(start + conversion, value);
      case 1: return call.add(start + "12.5" + conversion, value);
      case 2: return call.add(start + "*" + conversion, width, value);
      case 3: return call.add(start + ".*" + conversion, precision, value);
      default: return call.add(start + "*.*" + conversion, width, precision, value);
    }
  };
  const std::string flag = one_of({"", "-", "+", "0"});
  const std::uint64_t bits = random();
  switch (random() % 4) {
    case 0: return add(flag, one_of({"d", "i", "u", "x", "X", "o"}), static_cast<int>(bits));
    case 1: return add(flag, one_of({"ld", "lld", "llu", "llx"}), bits);
    case 2: return add(flag, one_of({"f", "e", "g", "E"}), static_cast<int>(bits) / 1024.0);
    default: return add("", "s", one_of({"", "word", "sixteen letters.", "a string that fills more than two cells"}));
  }
}

TEST(CapturedCall, RandomFormatsAndValuesGiveTheTextOfSnprintf) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    DeviceCall call;
    call.add("start ");
    for (const unsigned wanted = random() % 31; call.count < wanted;) add_random_conversion(call, random);
    ASSERT_EQ(text_of(call), call.text) << call.format;
  }
}

TEST(CapturedCall, TakesUpTo32ArgumentsOfAnyType) {
  const auto check = [](const char* conversion, auto value) {
    DeviceCall call;
    while (call.count < 31) call.add(conversion, value);
    DeviceCall starred = call;
    starred.add("%*d", 3, 4);
    EXPECT_EQ(text_of(starred), std::nullopt) << conversion;
    call.add("%s", "last");
    EXPECT_EQ(text_of(call), call.text) << conversion;
    call.add(conversion, value);
    EXPECT_EQ(text_of(call), std::nullopt) << conversion;
  };
  check("%c", int{'x'});
  check("%lld ", -1LL);
  check("%f ", 0.5);
  check("%s ", "text");
}

TEST(CapturedCall, WhatARecordCannotHoldIsLeftToTheDriver) {
  DeviceCall call;
  call.pack(&call.count);
  for (const char* format : {"%n", "%y", "%5000d", "ends in %"}) {
    call.format = format;
    EXPECT_EQ(text_of(call), std::nullopt) << format;
  }
  EXPECT_EQ(text_of({.format = "%d with no arguments"}), std::nullopt);
  const std::string longest(4089, 'x');
  EXPECT_EQ(text_of({.format = longest}), longest);
  EXPECT_EQ(text_of({.format = longest + "x"}), std::nullopt);
}

}  // namespace
}  // namespace perdix::test
