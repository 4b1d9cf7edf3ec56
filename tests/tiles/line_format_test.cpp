// The formats here are those in the PTX that Triton 3.9 makes.
#include "tiles/line_format.hpp"

#include <gtest/gtest.h>

namespace perdix::tiles {
namespace {

std::optional<LineFormat> parsed(const std::string& rest) {
  return LineFormat::parse("pid (%u, %u, %u) idx " + rest + "\n");
}

TEST(TileFormat, EveryKindOfValueHasItsType) {
  const std::vector<std::tuple<std::string, Type, bool>> kinds{
      {"%f", Type::float64, false},   {"%a", Type::float64, true},      {"%i", Type::int32, false},
      {"%u", Type::uint32, false},    {"%lli", Type::int64, false},     {"%llu", Type::uint64, false},
      {"%p", Type::uint64, true},     {"0x%02x", Type::uint32, true},   {"0x%00x", Type::uint32, true},
      {"0x%08x", Type::uint32, true}, {"0x%016llx", Type::uint64, true}};
  for (const auto& [conversion, type, is_hex] : kinds) {
    const Operand operand = parsed("(%2u) v: " + conversion).value().operand();
    EXPECT_EQ(std::tie(operand.label, operand.type, operand.is_hex), std::tie("v", type, is_hex)) << conversion;
  }
}

TEST(TileFormat, ALabelIsWhatTheUserWrote) {
  EXPECT_EQ(parsed("(%2u): %f").value().operand().label, "");
  EXPECT_EQ(parsed("(%2u) 100%% a: b: %f").value().operand().label, "100% a: b");
  const Operand one_of_many = parsed("() many: (operand 17) %f").value().operand();
  EXPECT_EQ(one_of_many.label, "many");
  EXPECT_EQ(one_of_many.number, 17);
  const Operand alone = parsed("() a: (operand 1): %f").value().operand();
  EXPECT_EQ(alone.label, "a: (operand 1)");
  EXPECT_EQ(alone.number, std::nullopt);
}

TEST(TileFormat, OthersAreRefused) {
  EXPECT_FALSE(LineFormat::resembles("pid (%u, %u, %u) only text\n"));
  for (const char* rest : {"(%2u) 5% d: %f", "(%2u) v: %s", "(%2u) v: %*f", "(%2u) v: %f!", "(%2u", "(%9u) v: %f",
                           "(%2u) v", "(%2u) v%%f", "(%7u, %7u, %7u) v: %f", "(%1u, ... (truncated)) v: %f"}) {
    EXPECT_FALSE(parsed(rest)) << rest;
  }
}

TEST(TileFormat, WidthsBoundTheShape) {
  const LineFormat format = parsed("(%3u, %0u, %2u) v: %f").value();
  const auto read = [&](u64 row, u64 column) {
    return format.read(std::vector<Value>{u64{1}, u64{2}, u64{3}, row, u64{0}, column, 0.5});
  };
  EXPECT_EQ(format.shape_for(read(0, 0).value().index), (Shape{128, 1, 16}));
  EXPECT_EQ(format.shape_for(read(128, 40).value().index), (Shape{256, 1, 64}));
  EXPECT_EQ(format.element_at(read(128, 40).value().index, {256, 1, 64}), (128 * 64) + 40);
  EXPECT_TRUE(format.allows_larger_than({256, 1, 64}));
  EXPECT_FALSE(format.allows_larger_than({512, 1, 64}));
  EXPECT_FALSE(read(0, 64));
  EXPECT_FALSE(format.read(std::vector<Value>{u64{1}, u64{2}}));
}

}  // namespace
}  // namespace perdix::tiles
